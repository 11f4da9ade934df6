"""A first spec, guessed from downloads."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mmm_pipeline.errors import InputError
from mmm_pipeline.exports.column_roles import Guesses, channel_in
from mmm_pipeline.exports.surveys import survey
from mmm_pipeline.exports.vocabulary import PERIOD_ENDS, plain
from mmm_pipeline.spec.sources import Reading

HEAD = """\
# Drafted by `mmm init`. Every role below is a guess from a column's name and values, so check each one.
template: mmm
sources:
"""
NO_KPI = (
    "No column looks like the result to explain, such as sales. Add `kpi: <column>` to its source."
)
NO_UNIT = (
    "Say whether the KPI is money or a count, with `model.kpi_unit`. It makes ROI more accurate."
)
NO_SPEND = "No column looks like spend, which a mix model needs. Add `spend: {tv: <column>}` to its source."
ATTRIBUTED = "The KPI looks like an ad platform's own count. Use all of your sales, from your shop or accounts."
BELIEFS = """\
  # holidays: US

# What you know from elsewhere, such as an 80% chance that an ROI is between 1.5 and 4:
# calibration:
#   business_priors:
#     channels:
#       <channel>: {roi: [1.5, 4.0], credibility: 0.8}
"""
EXPERIMENTS = """\
# To read an experiment instead, set the template to geo_lift and fill in `test`, or to campaign_impact and
# fill in `change`.
# test: {treated: [geo, geo], start: 2026-04-06, end: 2026-05-03}
# change: {start: 2026-04-06}
"""


@dataclass
class Report:
    """One source of a draft: a file, or several downloads of one report."""

    pattern: str
    guesses: Guesses | None = None
    notes: list[str] = field(default_factory=list)
    problem: str | None = None
    """Why it is left out, or will be refused as it is."""
    keys: dict[str, Any] = field(default_factory=dict)
    suggestions: dict[str, tuple[str, Any]] = field(default_factory=dict)
    """Keys that are written as comments, each with when to use it."""

    def named(self, role: str) -> list[str]:
        return self.guesses.named(role) if self.guesses else []

    def unused(self) -> list[str]:
        """Every column that the source does not read, with the reason if there is one."""
        if not (guesses := self.guesses):
            return []
        used = {column for value in self.keys.values() for column in _columns(value)}
        used |= {
            h
            for h in guesses.headers
            if plain(h) in PERIOD_ENDS.get(plain(guesses.date), "").split("|")
        }
        rest = dict.fromkeys(h for h in guesses.table.header if h and h not in used)
        return [f"{h} ({guesses.reasons[h]})" if h in guesses.reasons else h for h in rest]


@dataclass(frozen=True)
class Draft:
    files: dict[str, str | Path]
    """The downloads and the spec, by their paths in the project's data folder."""
    reports: list[Report]
    advice: list[str]
    """What the files cannot tell, and the spec should."""


def draft_project(files: Sequence[Path]) -> Draft:
    """A new project. It always has a spec, in which a file that cannot be used is a comment."""
    raw = {f"raw/{file.name}": file for file in files}
    if len(raw) < len(set(files)):
        raise InputError("Two of the files have the same name. Rename one.")
    reports = _reports(list(raw.values()))
    # A platform's own count of conversions is the last choice for the KPI.
    results = sorted((r for r in reports if r.named("kpi")), key=lambda r: bool(r.named("spend")))
    spending = [report for report in reports if report.named("spend")]
    by_geo = all(r.named("geo") for r in results[:1]) and (
        not spending or any(r.named("geo") for r in spending)
    )
    for report in reports:
        _fill_in(report, report in results[:1], by_geo)
    unit = next((r.guesses.kpi_unit() for r in results[:1] if r.guesses), None)
    lacking = {
        NO_KPI: not results,
        NO_SPEND: not spending,
        NO_UNIT: results and spending and not unit,
    }
    lacking[ATTRIBUTED] = any(
        r.guesses and r.guesses.by_campaign for r in results[:1] if r in spending
    )
    advice = [text for text, holds in lacking.items() if holds]

    usable = [report for report in reports if _has_roles(report)]
    lines = [line for r in reports for line in _lines(r, r in usable or not usable)]
    lines += ["", *(f"# {text}" for text in advice)]
    if spending:
        lines.append(f"model:\n  kpi_unit: {unit}" if unit else "model:\n  # kpi_unit: money")
    spec = HEAD + "\n".join(lines) + "\n" + (BELIEFS if spending else EXPERIMENTS)
    return Draft({**raw, "models/main.yaml": spec}, reports, advice)


def _reports(files: list[Path]) -> list[Report]:
    """Files with the same roles, whose names differ only in trailing dates or numbers, are one report."""
    groups: dict[str, list[Report]] = {}
    for file in files:
        stem = _stem(file)
        matched = [
            f for f in files if f.name.lower().startswith(stem.lower()) and f.suffix == file.suffix
        ]
        alone = stem and {_stem(f) for f in matched} == {stem} and "[" not in stem
        groups.setdefault(f"raw/{stem}*{file.suffix}" if alone else file.name, []).append(
            _report(file)
        )
    reports = []
    for pattern, own in groups.items():
        layouts = {
            repr(r.guesses and (r.guesses.date, r.named("kpi"), r.named("spend"))) for r in own
        }
        if pattern.startswith("raw/") and len(layouts) == 1 and own[-1].guesses:
            problem = next(filter(None, (report.problem for report in own)), None)
            own = [
                Report(pattern, own[-1].guesses, [note for r in own for note in r.notes], problem)
            ]
        reports += own
    return reports


def _stem(file: Path) -> str:
    return re.sub(r"[-_ .()\d]+$", "", file.stem)


def _report(file: Path) -> Report:
    report = Report(f"raw/{file.name}")
    try:
        found = survey(file, Reading())
        report.guesses = found.guesses
        contents = found.read()
    except InputError as error:
        report.problem = str(error)
    else:
        others = [line for line in contents.set_aside() if "another table" in line]
        report.notes = [contents.overview(), *(f"Not read: {line}" for line in others)]
    return report


def _fill_in(report: Report, is_kpi: bool, by_geo: bool) -> None:
    if not report.guesses:
        return
    named, spend = report.named, report.named("spend")
    singles = ["geo", "population"] * by_geo + ["kpi", "value_per_unit"] * is_kpi
    keys: dict[str, Any] = {"date": report.guesses.date}
    keys |= {role: column for role in singles for column in named(role)}
    whose = channel_in(_stem(Path(report.pattern.replace("*", "")))) or "media"

    def by_channel(role: str) -> dict[str, str]:
        return {channel_in(column) or whose: column for column in reversed(named(role))}

    if named("channel"):
        keys |= {"spend": spend[0], "channel": named("channel")[0]}
    else:
        keys["spend"] = dict(reversed(by_channel("spend").items()))
        for role, purpose in (
            ("exposure", "To let impressions or clicks, not spend, drive the response"),
            ("reach", "To model reach, if the file has one row per week and geo"),
            ("frequency", "With its frequency"),
        ):
            if paid := {name: c for name, c in by_channel(role).items() if name in keys["spend"]}:
                report.suggestions[role] = purpose, paid
    keys["organic"] = dict(reversed(by_channel("organic").items()))
    keys |= {"controls": [*named("lever"), *named("control")], "levers": named("lever")}
    if measures := named("mediator"):
        report.suggestions["mediators"] = (
            "Perhaps between spend and the KPI, for template mediated_mmm",
            measures,
        )
    report.keys = {key: value for key, value in keys.items() if value}
    if not _has_roles(report) and not report.problem:
        found = (
            "Another file gives the KPI"
            if named("kpi")
            else "No column looks like the KPI, spend or a control"
        )
        report.problem = (
            f"{report.pattern}: {found}. Name its columns in the spec, or remove its entry."
        )


def _has_roles(report: Report) -> bool:
    return bool(report.keys.keys() & {"kpi", "spend", "organic", "controls"})


def _lines(report: Report, active: bool) -> Iterator[str]:
    entry = [f"- file: {_quoted(report.pattern)}"]
    for key, value in report.keys.items():
        if isinstance(value, dict):
            entry += [f"  {key}:", *(f"    {_quoted(n)}: {_quoted(c)}" for n, c in value.items())]
        else:
            entry.append(
                f"  {key}: {_quoted(value)}{'  # The controls that you set.' * (key == 'levers')}"
            )
    for key, (purpose, value) in report.suggestions.items():
        entry += [f"  # {purpose}:", f"  # {key}: {_quoted(value)}"]
    if unused := report.unused():
        entry.append(f"  # Not used: {_one_line(', '.join(unused))}")
    problem = [f"To fix: {report.problem}"] if report.problem else []
    yield from (f"  # {_one_line(note)}" for note in (*report.notes, *problem))
    yield from (f"  {'' if active and report.keys else '# '}{line}" for line in entry)


def _columns(value: str | list[str] | dict[str, str]) -> list[str]:
    return (
        [value]
        if isinstance(value, str)
        else list(value.values() if isinstance(value, dict) else value)
    )


def _quoted(value: str | list[str] | dict[str, str]) -> str:
    """YAML for a header, or for several. JSON's quotes keep one from being read as anything but text."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_quoted(k)}: {_quoted(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_quoted, value))}]"
    simple = re.fullmatch(r"[A-Za-z][\w/*.]*( \w+)*", value, re.ASCII)
    keyword = value.lower() in ("true", "false", "null", "on", "off", "yes", "no")
    return (
        value if simple and not keyword else json.dumps(value, ensure_ascii=not value.isprintable())
    )


def _one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
