"""A spec's lift tests, gathered from its own entries, from tables and from geo_lift models."""

from collections.abc import Iterator, Mapping

from pydantic import ValidationError

from mmm_pipeline.errors import InputError
from mmm_pipeline.exports.records import read_records
from mmm_pipeline.panel.stage import Files
from mmm_pipeline.spec.calibration import Calibration, LiftFile, LiftModel, LiftTest
from mmm_pipeline.spec.load import explain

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
    seen = set()
    for where, test in tests.items():
        if test.id in seen:
            raise InputError(f'{where}: the id "{test.id}" is used twice. Give each test once.')
        seen.add(test.id)
    return tests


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
