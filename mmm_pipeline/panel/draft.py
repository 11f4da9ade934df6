"""A first spec, guessed from downloads."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from mmm_pipeline.errors import InputError
from mmm_pipeline.exports.surveys import Survey, survey
from mmm_pipeline.exports.vocabulary import ROLES, plain
from mmm_pipeline.spec.sources import Reading

HEAD = """\
# Drafted by `mmm init`. Every role below is a guess from a column's name, so check each one.
template: mmm
sources:
"""
TAIL = """
# model:
#   holidays: US
# calibration:
#   business_priors:
#     channels:
#       tv: {roi: [1.5, 4.0], credibility: 0.8}
"""
NO_SPEND = """
# No column looks like spend, which a mix model needs. To read an experiment instead, set the template to
# geo_lift and fill in `test`, or to campaign_impact and fill in `change`.
# test: {treated: [geo, geo], start: 2026-04-06, end: 2026-05-03}
# change: {start: 2026-04-06}
"""
ROLE_WORDS = r"\b(spend|spent|amount|cost|net|total|metrics|micros|mdsp|mdip|impressions?)\b|\(.*\)"


def draft_project(files: Sequence[Path]) -> dict[str, str | Path]:
    """A new project's files by their paths in its data folder: the downloads, and a spec."""
    raw = {f"raw/{file.name}": file for file in files}
    if len(raw) < len(set(files)):
        raise InputError("Two of the files have the same name. Rename one.")
    reports: dict[str, list[Path]] = {}
    for file in raw.values():
        reports.setdefault(_pattern(file, list(raw.values())), []).append(file)
    surveys: dict[str, Survey | InputError] = {}
    for pattern, own in reports.items():
        try:
            surveys[pattern] = survey(own[-1], Reading())
        except InputError as error:
            surveys[pattern] = error
    readable = {pattern: s for pattern, s in surveys.items() if isinstance(s, Survey)}
    if not readable:
        raise InputError("\n".join(map(str, surveys.values())))
    # A platform's own count of conversions is the last choice for the KPI.
    with_kpi = sorted(
        (p for p, s in readable.items() if s.named("kpi")),
        key=lambda p: bool(readable[p].named("spend")),
    )
    lines = (
        []
        if with_kpi
        else ["  # No column looks like the result. Add `kpi: <column>` to its source."]
    )
    for pattern, found in surveys.items():
        if isinstance(found, InputError):
            lines += [_comment(f"Left out: {found}"), _comment(f"- file: {_quoted(pattern)}")]
        else:
            lines += _source(pattern, found, is_kpi=pattern in with_kpi[:1])
    tail = TAIL if any(found.named("spend") for found in readable.values()) else NO_SPEND
    return {**raw, "models/main.yaml": HEAD + "\n".join(lines) + "\n" + tail}


def _pattern(file: Path, everything: list[Path]) -> str:
    """Files whose names differ only in trailing dates or numbers are downloads of one report."""

    def report(path: Path) -> str:
        return re.sub(r"[-_ .()\d]+$", "", path.stem)

    matched = [f for f in everything if f.name.startswith(report(file)) and f.suffix == file.suffix]
    if report(file) and {report(f) for f in matched} == {report(file)} and "[" not in report(file):
        return f"raw/{report(file)}*{file.suffix}"
    return f"raw/{file.name}"


def _source(pattern: str, found: Survey, is_kpi: bool) -> Iterator[str]:
    kpi, spend, controls = found.named("kpi") * is_kpi, found.named("spend"), found.named("control")
    lines = [f"date: {_quoted(found.named('date')[0])}"]
    for role in ("geo", "population", *["value_per_unit"] * is_kpi):
        lines += [f"{role}: {_quoted(name)}" for name in found.named(role)[:1]]
    lines += [f"kpi: {_quoted(name)}" for name in kpi[:1]]
    whose = _channel(Path(pattern).stem) or "media"
    names = {_channel(column) or whose: column for column in reversed(spend)}
    seen = {_channel(column) or whose: column for column in found.named("exposure")}
    if len(spend) == 1 and (divider := found.named("channel")):
        lines += [f"spend: {_quoted(spend[0])}", f"channel: {_quoted(divider[0])}"]
    elif spend:
        lines += [
            "spend:",
            *(f"  {_quoted(name)}: {_quoted(column)}" for name, column in reversed(names.items())),
        ]
        if seen := {name: column for name, column in seen.items() if name in names}:
            lines += [
                "# To let impressions, not spend, drive the response:",
                f"# exposure: {_quoted(seen)}",
            ]
    if controls:
        lines.append(f"controls: {_quoted(controls)}")
    if measures := found.named("mediator"):
        lines += [
            "# Perhaps between spend and the KPI, for template mediated_mmm:",
            f"# mediators: {_quoted(measures)}",
        ]
    if unused := found.named(None) + found.named("kpi")[len(kpi[:1]) :]:
        lines.append(f"# Not used: {_quoted(unused)}")
    yield _comment(found.overview())
    entry = [f"- file: {_quoted(pattern)}", *(f"  {line}" for line in lines)]
    yield from (f"  {line}" if kpi or spend or controls else _comment(line) for line in entry)


def _channel(name: str) -> str:
    """What is left of a header or file name without the words for its role."""
    if re.search(ROLES["spend"][0] + "|" + ROLES["exposure"][0], plain(name)):
        return ""
    return "_".join(re.findall(r"\w+", re.sub(ROLE_WORDS, " ", plain(name))))


def _quoted(value: object) -> str:
    """JSON is YAML, and keeps any header from being read as anything but text."""
    simple = isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w/*.]*( \w+)*", value, re.ASCII)
    keyword = str(value).lower() in ("true", "false", "null", "on", "off", "yes", "no")
    return str(value) if simple and not keyword else json.dumps(value, ensure_ascii=False)


def _comment(text: str) -> str:
    return "  # " + " ".join(text.splitlines())
