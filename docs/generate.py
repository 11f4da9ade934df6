"""Writes the reference pages from the code, so that each fact is declared once."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from python_reference import python_page

from mmm_pipeline.review import all_checks, catalogue
from mmm_pipeline.spec import Spec
from mmm_pipeline.store import schemas

NOTE = "<!-- Written by docs/generate.py. Edit the code, then run `make docs`. -->"
SPEC = """# The spec

A model is one file, `data/models/<name>.yaml`. Its `template` picks the top section: `MixSpec` for `mmm`
(the default), `mediated_mmm` and `multi_kpi_mmm`, `GeoLiftSpec` for `geo_lift`, and `CampaignImpactSpec`
for `campaign_impact`. Unknown keys are errors, and a list of one may be written without brackets.

For completion in an editor, start the file with `# yaml-language-server: $schema=<path to>/spec.schema.json`.
"""
TABLES = """# Tables

Each is `tables/<name>.parquet` in a version's folder, if it applies to the model, and is checked against
these columns when it is written. Columns keep their names and meanings; releases may add more. Every table
also has `model_version`. [BI](bi.md) says where to read them.
"""
SCORECARD = """# The scorecard

Each check is `pass`, `review`, `fail`, or `skipped` with a reason. The verdict is the worst of them. A
`review` is published with its concerns at the top of the report, and a `fail` is withheld. A check without a
failing threshold never withholds a version, unless the spec gives it one:

```yaml
scorecard:
  thresholds:
    mape: {review: 0.10, fail: 0.25}
```
"""


def json_schema() -> dict[str, Any]:
    """The spec's schema, widened to the shorthands that the parser accepts."""
    schema = TypeAdapter(Spec).json_schema()
    for section in schema["$defs"].values():
        for name, key in section.get("properties", {}).items():
            notes = {
                note: key.pop(note) for note in ("description", "default", "title") if note in key
            }
            if key.get("items", {}).get("type") == "string" or key.get("$ref", "").count("Several"):
                key = {"anyOf": [key, {"type": ["string", "number"]}]}
            elif section["title"] == "Source" and key.get("additionalProperties") == {
                "type": "string"
            }:
                key = {"anyOf": [key, {"type": "string"}, {"type": "array"}]}
            elif key.get("additionalProperties", False) and name in (
                "where",
                "exclude",
                "channels",
            ):
                key = {"type": "object"} if section["title"] == "Source" else key
            section["properties"][name] = key | notes
    return schema


def kind(key: dict[str, Any], sections: dict[str, Any]) -> str:
    if name := key.get("$ref", "").rpartition("/")[2]:
        return (
            f"[{name}](#{name.lower()})"
            if "properties" in sections[name]
            else kind(sections[name], sections)
        )
    if options := key.get("anyOf") or key.get("oneOf"):
        return " or ".join(
            dict.fromkeys(kind(o, sections) for o in options if o.get("type") != "null")
        )
    if words := key.get("enum") or ([key["const"]] if "const" in key else None):
        return ", ".join(f"`{word}`" for word in words)
    if "prefixItems" in key:
        return "[low, high]"
    if inner := key.get("items") or key.get("additionalProperties"):
        return f"{'list of' if 'items' in key else 'names to'} {kind(inner, sections)}"
    plain = key.get("format", key["type"])
    return {"string": "text", "object": "names to patterns"}.get(plain, plain)


def spec_page() -> Iterator[str]:
    yield SPEC
    sections = TypeAdapter(Spec).json_schema()["$defs"]
    first = ["MixSpec", "GeoLiftSpec", "CampaignImpactSpec", "Source", "PanelSpec", "ModelSpec"]
    for name in dict.fromkeys([*first, *(n for n in sections if "properties" in sections[n])]):
        section = sections[name]
        yield f"## {name}\n"
        yield from [f"{section['description']}\n"] if "description" in section else []
        yield "| Key | Value | Default | Meaning |\n|---|---|---|---|"
        for key, about in section["properties"].items():
            default = about.get("default")
            shown = (
                ""
                if default in (None, "", []) or isinstance(default, dict)
                else f"`{json.dumps(default)}`"
            )
            shown = "required" if key in section.get("required", ()) else shown.replace('"', "")
            yield f"| `{key}` | {kind(about, sections)} | {shown} | {about.get('description', '')} |"
        yield ""


def tables_page() -> Iterator[str]:
    yield TABLES
    for name, table in sorted(schemas().items()):
        yield f"## {name}\n\n{table.about}\n\n| Column | Type | Meaning |\n|---|---|---|"
        yield from (
            f"| `{c}` | {k} | {about} |" for c, (k, about) in list(table.columns.items())[:-1]
        )
        yield ""


def scorecard_page() -> Iterator[str]:
    yield SCORECARD
    kinds = {"mix models": "mmm", "`geo_lift`": "geo_lift", "`campaign_impact`": "campaign_impact"}
    for name, check in all_checks().items():
        side = "below" if check.low_is_bad else "above"
        fails = "" if check.fail is None else f", fail {side} {check.fail:g}"
        users = " and ".join(
            label for label, template in kinds.items() if name in catalogue(template)
        )
        yield f"## {name}\n\n{check.measure.__doc__} For {users}.\n"
        yield f"Review {side} {check.review:g}{fails}. {check.bad} {check.action}\n"


def pages() -> dict[str, str]:
    written = {"spec.md": spec_page(), "tables.md": tables_page(), "scorecard.md": scorecard_page()}
    written["python-reference.md"] = python_page()
    texts = {name: "\n".join([NOTE, *lines]) for name, lines in written.items()}
    return texts | {"spec.schema.json": json.dumps(json_schema(), indent=1) + "\n"}


if __name__ == "__main__":
    for file, text in pages().items():
        Path(__file__).with_name(file).write_text(text, "utf-8")
