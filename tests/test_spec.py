import pytest

from mmm_pipeline import InputError
from mmm_pipeline.spec import parse_spec

SOURCE = "sources:\n  - {file: raw/a.csv, date: day, kpi: sales}\n"
TEST = "{id: a, channel: tv, start: 2026-01-05, end: 2026-02-01, spend_delta: 5, kpi_delta: 9"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            SOURCE + "model:\n  levle: geo",
            r'line 4: model.levle: unknown key. Did you mean "level"',
        ),
        (SOURCE + "template: mmmm", 'Did you mean "mmm"'),
        (SOURCE + "seed: 1\nseed: 2", "line 4.*duplicate key"),
        (SOURCE + "model: [", "not valid YAML"),
        ("model: {}", "sources: this is required"),
        ("", "needs at least `sources`"),
        ("sources: [{file: ../secret.csv, date: d, kpi: k}]", "inside the project's data folder"),
        ("sources: [{file: raw/a.csv, date: d, spend: Cost}]", "whose spend"),
        (
            SOURCE + f"calibration:\n  lift_tests:\n    - {TEST}}}",
            r"line 5: .*lift_tests\[0\].*`se` or `ci`",
        ),
        (SOURCE + f"calibration: {{lift_tests: [{TEST}, ci: [10, 20]}}]}}", "around `kpi_delta`"),
        (
            SOURCE + "calibration: {business_priors: {baseline_share: {share: [50, 80]}}}",
            "fractions",
        ),
        (SOURCE + "panel: {start: 06/04/2026}", "day-first or month-first"),
        (SOURCE + "refresh: {timezone: Mars/Olympus}", "not a time zone"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, message):
    with pytest.raises(InputError, match=message):
        parse_spec(text.encode(), "main.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_spec_reads_alike_however_it_was_saved(encoding):
    text = (
        "description: Größe in €\r\n"
        + SOURCE
        + "model: {level: Geo, holidays: NO}\r\nscorecard:\r\n"
    )
    spec = parse_spec(text.encode(encoding), "main.yaml")
    assert (spec.description, spec.model.level, spec.model.holidays) == (
        "Größe in €",
        "geo",
        ("NO",),
    )


def test_a_channel_inherits_what_it_leaves_out():
    text = SOURCE + "model: {saturation: logistic, memory: brand, channels: {tv: {half_life: 3}}}"
    tv = parse_spec(text.encode(), "main.yaml").model.response("tv")
    assert (tv.saturation, tv.memory, tv.half_life, tv.max_lag) == ("logistic", None, 3, 13)


def test_an_interval_gives_the_standard_error():
    text = SOURCE + f"calibration: {{lift_tests: [{TEST}, ci: [7.04, 10.96], ci_level: 0.95}}]}}"
    assert parse_spec(text.encode(), "x").calibration.lift_tests[0].standard_error == pytest.approx(
        1, 1e-3
    )


@pytest.mark.parametrize(
    "written", ["2026-04-06", "2026/04/06", "06.04.2026", "6 April 2026", "Apr 6, 2026"]
)
def test_a_date_may_be_spelled_in_any_way_that_has_one_reading(written):
    assert (
        str(parse_spec(f"{SOURCE}panel:\n  start: {written}".encode(), "x").panel.start)
        == "2026-04-06"
    )


def test_aliases_may_repeat_a_source_but_not_multiply():
    spec = b"sources:\n- &one {file: a.csv, date: d, kpi: k}\n- {<<: *one, file: b.csv}\n"
    assert [(s.file, s.date) for s in parse_spec(spec, "m").sources] == [
        ("a.csv", "d"),
        ("b.csv", "d"),
    ]
    nested = "&a0 [x, x]"
    for level in range(1, 40):
        nested = f"&a{level} [{nested}, *a{level - 1}]"
    with pytest.raises(InputError, match="aliases make it larger"):
        parse_spec(spec + f"template: {nested}".encode(), "m")
