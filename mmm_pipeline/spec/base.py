"""What every section of a spec shares."""

from datetime import date, datetime
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from mmm_pipeline.errors import suggest

MODEL_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"


class UnknownKey(ValueError):
    def __init__(self, key: Any, known: list[str]) -> None:
        super().__init__(f"unknown key. {suggest(str(key), known)}")
        self.key = key


class Section(BaseModel):
    """A frozen part of the spec. A key left empty takes its default; an unknown key is an error."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data:
            if key not in known:
                raise UnknownKey(key, known)
        return {key: value for key, value in data.items() if value is not None}


def _inside_data(pattern: str) -> str:
    if "://" in pattern:
        raise ValueError(
            "this takes a path. Put a database's URL in the variable that `url_env` names"
        )
    path = PurePosixPath(pattern.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError("give a path inside the project's data folder, such as raw/sales.csv")
    if any("**" in part and part != "**" for part in path.parts):
        raise ValueError("`**` stands for any folders, so write it between slashes")
    return str(path)


def _variable_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(
            "give the name of an environment variable, such as WAREHOUSE_URL, and not its value"
        )
    return name


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("write the range as [low, high]")
    return bounds


def require_order(start: date, end: date | None) -> None:
    if end and end < start:
        raise ValueError("`end` is before `start`")


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _any_spelling(value: Any) -> Any:
    """A date written another way than 2026-04-06, if it is whole and has one reading."""
    if not isinstance(value, str):
        return value
    from dateutil import parser

    orders = (False,) if value[:4].isdigit() else (True,) if "." in value[:3] else (True, False)
    defaults = datetime(2000, 1, 1), datetime(2004, 3, 3)
    try:
        days = {parser.parse(value, default=d, dayfirst=o).date() for o in orders for d in defaults}
    except (ValueError, OverflowError):
        days = set()
    if len(days) != 1:
        cause = "lacks a part, or can be read day-first or month-first" if days else "is not a date"
        raise ValueError(f'"{value}" {cause}. Write it like 2026-04-06')
    return days.pop()


Day = Annotated[date, BeforeValidator(_any_spelling)]
EnvironmentVariable = Annotated[str, AfterValidator(_variable_name)]
FilePattern = Annotated[str, AfterValidator(_inside_data)]
ModelName = Annotated[str, Field(pattern=f"^{MODEL_NAME}$")]
Names = Annotated[tuple[str, ...], BeforeValidator(listed)]
Probability = Annotated[float, Field(gt=0, lt=1)]
Range = Annotated[tuple[float, float], AfterValidator(_ascending)]
AnyCase = BeforeValidator(_lower)
