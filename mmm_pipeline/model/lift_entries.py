"""A spec's lift tests, gathered from its own entries, from tables and from geo_lift models."""

import itertools
import math
from collections.abc import Iterator, Mapping

from pydantic import ValidationError

from mmm_pipeline.errors import InputError
from mmm_pipeline.exports.records import read_records
from mmm_pipeline.panel.loader import Files
from mmm_pipeline.spec.calibration import Calibration, LiftFile, LiftModel, LiftTest
from mmm_pipeline.spec.load import explain
from mmm_pipeline.text import fold

DATES = ("start", "end")
NUMBERS = ("spend_delta", "kpi_delta", "se", "ci_low", "ci_high", "ci_level", "cooldown_days")


def gather_tests(
    calibration: Calibration, files: Files, linked: Mapping[str, LiftTest]
) -> dict[str, LiftTest]:
    """Every test, by where it was written. `linked` has the geo_lift models' results."""
    tests: dict[str, LiftTest] = {}
    for number, entry in enumerate(calibration.lift_tests):
        where = f"calibration.lift_tests[{number}]"
        if isinstance(entry, LiftFile):
            tests.update(_from_files(entry, files))
        else:
            tests[where] = linked[entry.geo_lift] if isinstance(entry, LiftModel) else entry
    refuse_repeated_tests(tests)
    return tests


def refuse_repeated_tests(tests: Mapping[str, LiftTest]) -> None:
    """A test that is entered twice would count as two, and halve its own variance."""
    for (_, first), (where, second) in itertools.combinations(tests.items(), 2):
        if first.id == second.id:
            raise InputError(f'{where}: the id "{second.id}" is used twice. Give each test once.')
        if _same_experiment(first, second):
            raise InputError(
                f'{where}: "{second.id}" looks like "{first.id}" again: the same channel and geos, '
                "with the same dates and spend, or the same result. Give each test once."
            )


def _same_experiment(one: LiftTest, other: LiftTest) -> bool:
    """Cells of one study share their dates, but differ in their geos or their change of spend."""
    places = [(fold(test.channel), {fold(geo) for geo in test.geo}) for test in (one, other)]
    if places[0] != places[1] or one.end < other.start or other.end < one.start:
        return False
    same_dates = (one.start, one.end) == (other.start, other.end)
    same_spend = math.isclose(one.spend_delta, other.spend_delta, rel_tol=0.01)
    return same_spend and (same_dates or math.isclose(one.kpi_delta, other.kpi_delta, rel_tol=0.01))


def _from_files(entry: LiftFile, files: Files) -> Iterator[tuple[str, LiftTest]]:
    for name, path in files(entry.file).items():
        for where, record in read_records(path, name, "channel", DATES, NUMBERS).items():
            if "ci_low" in record or "ci_high" in record:
                record["ci"] = record.pop("ci_low", None), record.pop("ci_high", None)
            record["geo"] = [geo.strip() for geo in record.get("geo", "").split("|") if geo.strip()]
            try:
                yield where, LiftTest.model_validate(record)
            except ValidationError as error:
                raise InputError(explain(error.errors()[0], where)) from None
