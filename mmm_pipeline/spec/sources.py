"""Where the data comes from, and how it is brought onto weeks."""

import hashlib
import re
from typing import Annotated, Any, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, PositiveFloat, model_validator

from .base import AnyCase, Day, EnvironmentVariable, FilePattern, Names, Section

UNNAMED = "*"
QUERIES = ".queries/"
"""Where in the data folder the latest result of each query is kept."""


def _by_name(value: Any) -> Any:
    """One column is unnamed, and the columns in a list are named after themselves."""
    if isinstance(value, list | tuple):
        return {str(column): column for column in value}
    return value if isinstance(value, dict) else {UNNAMED: value}


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'"{name}" is not a time zone. Write it like Europe/Berlin') from None
    return name


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f'"{name}" is not an encoding. Write it like cp1250') from None
    return name


def _one_select(query: str) -> str:
    """Databases quote text in different ways, so no semicolon is trusted to be inside a text."""
    query = query.rstrip("; \t\r\n")
    if ";" in query:
        raise ValueError("write one statement, with no semicolon even in a comment or a text")
    if not re.match(r"(?is)(?>\s|\(|--[^\n]*|/\*.*?\*/)*+(select|with|from|table)\b", query):
        raise ValueError("a query may only read, so start it with `select` or `with`")
    return query


Query = Annotated[str, AfterValidator(_one_select)]
Encoding = Annotated[str, AfterValidator(_known_encoding)]
Columns = Annotated[dict[str, str], BeforeValidator(_by_name)]
Currency = Annotated[str, AfterValidator(str.upper)]
TimeZone = Annotated[str, AfterValidator(_known_zone)]
Filter = dict[str, Names]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
WEEKDAYS = get_args(Weekday)


class Reading(Section):
    """What settles a file that could be read in two ways."""

    sheet: str | None = None
    """The one sheet of a workbook to read. Default: every sheet that has the columns."""
    encoding: Encoding | None = None
    """The encoding of a text file that is not Unicode, such as `cp1250` for Czech or Hungarian."""
    date_order: Annotated[Literal["day-first", "month-first"], AnyCase] | None = None
    """How to read a date such as 01/02/2026."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a number such as 1.234."""
    grain: Annotated[Literal["day", "week", "month"], AnyCase] | None = None
    """The period that a row covers. Default: from the spacing of the dates."""
    date_marks: Annotated[Literal["start", "end"], AnyCase] | None = None
    """Whether a date is the first or the last day of its week."""
    end: str | None = None
    """The column with the last day of each row's period."""
    timezone: TimeZone | None = None
    """Move times that carry an offset into this zone. Default: keep the day as written."""
    repeated_rows: Annotated[Literal["refuse", "sum"], AnyCase] = "refuse"
    """`sum` is for ledgers, in which rows with the same date and labels are separate items."""
    repeated_amounts: Annotated[Literal["once", "sum"], AnyCase] | None = None
    """Whether an amount that is the same on every row of a date counts `once`, or on each row."""
    total_rows: Annotated[Literal["find", "none"], AnyCase] = "find"
    """`none` counts every dated row, even one that is the sum of others."""


class Source(Reading):
    file: FilePattern | None = None
    """A glob, relative to the data folder. Its files are downloads or parts of one report."""
    database: FilePattern | None = None
    """In place of `file`: a DuckDB or SQLite file in the data folder."""
    url_env: EnvironmentVariable | None = None
    """In place of `file`: an environment variable that holds a database's SQLAlchemy URL."""
    query: Query | None = None
    """The `select` that is run in `database` or `url_env`. Its result is read as a file is."""
    date: str
    """The column of dates."""
    geo: str | None = None
    """The column of geos."""
    kpi: Columns = {}
    """The column of the result; or several, as a list or as `name: column`."""
    spend: Columns = {}
    """`channel: column`; or one column, which `channel` or `channels` divides."""
    exposure: Columns = {}
    """Impressions or clicks, written like `spend`. They drive the response in place of spend."""
    reach: Columns = {}
    """The people that a channel reached, written like `spend`. It needs one row per week and geo."""
    frequency: Columns = {}
    """How often each of them was reached that week. Beside `exposure`, either of the two is enough."""
    organic: Columns = {}
    """`channel: column` for activity without spend, such as emails sent."""
    controls: Columns = {}
    """Columns that also move the KPI, such as the weather. A text column becomes categories."""
    levers: Columns = {}
    """Controls that the business sets, such as price or promotions. They need not be under `controls` too."""
    mediators: Columns = {}
    """Measures between spend and the KPI (`mediated_mmm`). They may be mostly empty."""
    population: str | None = None
    """The column with each geo's population."""
    value_per_unit: str | None = None
    """The column with what one unit of the KPI is worth."""
    channel: str | None = None
    """The column that names each row's channel."""
    channels: dict[str, Filter] = {}
    """`channel: {column: patterns}`. A row goes to the first channel that it matches."""
    where: Filter = {}
    """Read only the rows that match in every column given. `*` stands for any text."""
    exclude: Filter = {}
    """Leave out the rows that match in any column given."""
    currency: Currency | None = None
    """The currency of amounts for which the file names none."""
    missing: Annotated[Literal["refuse", "zero"], AnyCase] = "refuse"
    """`zero` counts empty cells, and periods without a row, as 0."""
    outside: Annotated[Literal["unknown", "zero"], AnyCase] = "unknown"
    """`zero` says that nothing ran before, between or after the files' dates."""
    overlapping_files: Annotated[Literal["add", "replace"], AnyCase] | None = None
    """For files of the same days: they `add` up, or the newer `replace`s the older outright. Of two
    that end on the same day, the newer is then the last by name. Default: judged series by series."""
    share_out: Annotated[Literal["population", "kpi"], AnyCase] | None = None
    """Divide national media among the KPI's geos, by population or by KPI size."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if sum(map(bool, (self.file, self.database, self.url_env))) != 1:
            raise ValueError("say where the data is, with one of `file`, `database` and `url_env`")
        if bool(self.file) == bool(self.query):
            raise ValueError("`database` and `url_env` need a `query`, and `file` takes none")
        if not self.roles():
            raise ValueError("name at least one of `kpi`, `spend`, `organic` or `controls`")
        divided = [UNNAMED in columns for columns in self.paid_media().values() if columns]
        if self.channel and self.channels:
            raise ValueError("give `channel` or `channels`, not both")
        if (self.channel or self.channels) and not (divided and all(divided)):
            raise ValueError("with `channel` or `channels`, `spend` is one column, such as Cost")
        if any(divided) and not (self.channel or self.channels):
            raise ValueError(
                "say whose spend this is, with `spend: {channel: column}`, `channel` or `channels`"
            )
        if self.share_out and self.geo:
            raise ValueError("`share_out` is for a source without `geo`")
        return self

    @property
    def pattern(self) -> str:
        """What is read from the data folder: the glob of files, or the query's result."""
        if self.file:
            return self.file
        name = re.sub(r"\W", "_", self.url_env or (self.database or "").rpartition("/")[2])
        digest = hashlib.sha256(repr((self.database, self.url_env, self.query)).encode())
        return f"{QUERIES}{name[:60]}-{digest.hexdigest()[:8]}.parquet"

    def paid_media(self) -> dict[str, dict[str, str]]:
        """For each role that belongs to a paid channel, its columns by channel."""
        return {role: getattr(self, role) for role in ("spend", "exposure", "reach", "frequency")}

    def roles(self) -> list[tuple[str, str, str]]:
        """Each variable's role, name and column. Media that is divided by row stays UNNAMED."""
        controls = {n: c for n, c in self.controls.items() if c not in self.levers.values()}
        levels = {"control": controls, "lever": self.levers}
        levels |= {"mediator": self.mediators, "organic": self.organic}
        singles = {"population": self.population, "value_per_unit": self.value_per_unit}
        return [
            *(("kpi", "kpi" if n == UNNAMED else n, column) for n, column in self.kpi.items()),
            *((role, *named) for role, own in self.paid_media().items() for named in own.items()),
            *(
                (role, column if name == UNNAMED else name, column)
                for role, columns in levels.items()
                for name, column in columns.items()
            ),
            *((role, role, column) for role, column in singles.items() if column),
        ]

    def label_columns(self) -> list[str]:
        """The columns that are read as text."""
        filters = (self.where, self.exclude, *self.channels.values())
        named = [self.geo, self.channel, *(column for each in filters for column in each)]
        return list(dict.fromkeys(column for column in named if column))


class PanelSpec(Section):
    week_start: Annotated[Weekday, AnyCase] | None = None
    """Default: the day on which the weeks of the KPI, or else of reach, start; otherwise Monday."""
    start: Day | None = None
    """Leave out earlier days."""
    end: Day | None = None
    """Leave out later days."""
    currency: Currency | None = None
    """The currency of every amount in the panel."""
    rates: dict[Currency, PositiveFloat] = {}
    """What one unit of each other currency is worth in `currency`."""
    population: dict[str, PositiveFloat] = {}
    """Each geo's population, if no source has it."""
    geo_aliases: dict[str, str] = {}
    """Other names for geos, as `other name: name`."""
    exclude_geos: Names = ()
    """Geos to leave out of every source."""

    @model_validator(mode="after")
    def _rates_have_a_target(self) -> Self:
        if self.rates and not self.currency:
            raise ValueError("`rates` needs `currency`, the one that they convert into")
        return self
