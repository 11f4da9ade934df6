"""YAML into a spec, with errors that point to the line."""

import itertools
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, YAMLError

from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.text import recognise

from .base import UnknownKey
from .experiments import CampaignImpactSpec, GeoLiftSpec
from .mix import MixSpec

type Spec = MixSpec | GeoLiftSpec | CampaignImpactSpec

TEMPLATES: dict[str, type[Spec]] = {
    "mmm": MixSpec,
    "mediated_mmm": MixSpec,
    "multi_kpi_mmm": MixSpec,
    "geo_lift": GeoLiftSpec,
    "campaign_impact": CampaignImpactSpec,
}
MAX_BYTES = 1_000_000


def parse_spec(content: bytes, name: str) -> Spec:
    """The spec in a file's `content`. `name` is how errors refer to the file."""
    return validate_document(read_document(content, name), name)


def read_document(content: bytes, name: str) -> dict[str, Any]:
    """A spec file's keys, which remember their lines."""
    if len(content) > MAX_BYTES:
        raise InputError(f"{name} is larger than {MAX_BYTES:,} bytes, the limit for a spec.")
    try:
        yaml = YAML()
        root = yaml.compose(str(recognise(content, name)).replace("\xa0", " "))
        if root and _written_out(root, {}) > MAX_BYTES:
            raise ValueError(f"its aliases make it larger than {MAX_BYTES:,} bytes, the limit")
        document = root and yaml.constructor.construct_document(root)
    except (YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{name}, line {mark.line + 1}" if mark else name
        problem = getattr(error, "problem", None) or error
        raise InputError(f"{where}: this is not valid YAML ({problem}).") from None
    if not isinstance(document, dict):
        raise InputError(f"{name}: a spec is a set of keys and needs at least `sources`.")
    return document


def validate_document(document: dict[str, Any], name: str) -> Spec:
    """The spec that these keys state."""
    template = document["template"] = str(document.get("template") or "mmm").lower()
    if template not in TEMPLATES:
        raise InputError(f'{name}: unknown template "{template}". {suggest(template, TEMPLATES)}')
    try:
        return TEMPLATES[template].model_validate(document)
    except ValidationError as error:
        # A list whose only entry is wrong is also reported as too short, which would mislead.
        problems = [p for p in error.errors() if p["type"] != "too_short"] or error.errors()
        raise InputError("\n".join(explain(p, name, document) for p in problems[:10])) from None


def _written_out(node: Node, sizes: dict[int, int]) -> int:
    """About how many characters a node would take with each alias replaced by what it stands for."""
    if isinstance(node, ScalarNode):
        return len(node.value) + 1
    if id(node) not in sizes:
        sizes[id(node)] = MAX_BYTES  # One that holds itself has no end.
        children = itertools.chain(*node.value) if isinstance(node, MappingNode) else node.value
        sizes[id(node)] = 1 + sum(_written_out(child, sizes) for child in children)
    return sizes[id(node)]


def explain(problem: ErrorDetails, name: str, document: Any = None) -> str:
    """One validation problem as "file, line: key: what is wrong"."""
    path = [part for part in problem["loc"] if not str(part).startswith("<")]  # Union tags.
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, UnknownKey):
        path.append(cause.key)
    message = str(cause or problem["msg"]).rstrip(".")
    if problem["type"] == "missing":
        message = "this is required"
    elif not cause and isinstance(found := problem["input"], str | int | float):
        message += "" if "://" in str(found) else f' (found "{found}")'  # A URL may hold a secret.
    line = _line_of(path, document)
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    parts = [f"{name}, line {line}" if line else name, key.lstrip("."), message]
    return ": ".join(filter(None, parts)) + ("" if message.endswith("?") else ".")


def _line_of(path: list[str | int], node: Any) -> int | None:
    line = None
    for part in path:
        positions = getattr(getattr(node, "lc", None), "data", None) or {}
        if part not in positions:
            break
        line, node = positions[part][0] + 1, node[part]
    return line
