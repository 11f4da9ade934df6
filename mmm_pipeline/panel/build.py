"""From a spec's sources to the weekly panel, its daily rows and its reconciliation."""

import functools
from pathlib import Path

import duckdb
import pandas as pd

from mmm_pipeline.errors import InputError
from mmm_pipeline.spec import CampaignImpactSpec, MixSpec, Spec
from mmm_pipeline.spec.model import ModelSpec

from . import guards, roles
from .data_checks import data_checks
from .geos import name_geos, share_out, with_population
from .grains import grains
from .loader import Files, Loader
from .reconcile import reconciliation
from .window import find_window, step_in_days

FACTS = """create temp table facts (
    download integer, "column" text, role text, variable text, geo text,
    first date, last date, total double, filled bigint, line integer, replaced boolean, hole boolean,
    nonzero bigint)"""
UNSTATED = """select avg(is_unstated::integer) from (
    select bool_and(is_unstated) as is_unstated from filled join days using (date)
    where role = 'kpi' and not left_out group by variable, geo, date)"""
OLDEST_CLIENT = "v1.0.0"


def build_panel(spec: Spec, files: Files, database: Path | None = None) -> dict[str, pd.DataFrame]:
    """The tables panel, daily, grains, reconciliation and data_checks, also saved to `database`.

    `files` gives what a glob matches.
    """
    # One thread adds in one order, so the same files give the same panel to the last bit.
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as db:
        db.execute(FACTS)
        for kind in ("flows", "audience", "media", "controls", "sparse"):
            db.execute(f"set variable {kind} = ?", [list(getattr(roles, kind.upper()))])
        left_out = spec.model.leave_out if isinstance(spec, MixSpec) else ()
        loader = Loader(db, spec.sources, spec.panel, bool(left_out), _kpi_is_money(spec))
        files = functools.cache(files)
        for number in sorted(range(len(spec.sources)), key=lambda n: not spec.sources[n].kpi):
            loader.add_source(number, files)
        step = step_in_days(db, spec.panel)
        db.execute(f"set variable step = {step}")
        guards.refuse_excess(db, step)
        _load(db, downloads=pd.DataFrame(loader.downloads).rename_axis("download").reset_index())
        db.execute(_script("daily"))
        guards.refuse_double_counting(db, loader)

        window = find_window(db, spec.sources, loader.coverage, spec.panel, step, left_out)
        _load(db, sources=window.sources, days=window.days)
        guards.refuse_divided_audience(db, loader)
        guards.settle_geos(db, loader)
        db.execute(
            "create temp table flags as select unnest(?::text[]) as name", [list(loader.categories)]
        )
        db.execute(_script("weekly"))
        if not isinstance(spec, CampaignImpactSpec):  # It handles missing days by date.
            guards.refuse_missing(db, loader, spec.sources, weeks_only=isinstance(spec, MixSpec))

        panel = _without_reference_categories(db.sql("from weekly").df(), loader.categories)
        panel = name_geos(with_population(panel, spec.panel), loader.geo_names)
        panel = share_out(panel, db, spec.sources)
        daily = name_geos(db.sql(_script("daily_rows")).df(), loader.geo_names)
        daily = daily[daily["variable"].isin(panel["variable"])]
        tables = {
            "panel": panel.sort_values(["role", "variable", "geo", "week"], ignore_index=True),
            "daily": daily.sort_values(["role", "variable", "geo", "date"], ignore_index=True),
            "reconciliation": reconciliation(db, loader.ledger),
        }
        if panel.empty:
            raise InputError("No week is complete. Check the sources' dates.")
        tables["grains"] = grains(db, panel)
        ((unstated,),) = db.sql(UNSTATED).fetchall()
        tables["data_checks"] = data_checks(
            tables["panel"],
            [*window.findings, *loader.findings],
            unstated or 0,
            isinstance(spec, MixSpec),
        )
        if database:
            _save(db, tables, database)
    return tables


def _kpi_is_money(spec: Spec) -> bool | None:
    """As the spec says, or None. A KPI whose units have a value is a count."""
    model = spec.model if isinstance(spec, MixSpec) else ModelSpec()
    if model.kpi_unit:
        return model.kpi_unit == "money"
    return False if model.value_per_unit or any(s.value_per_unit for s in spec.sources) else None


def _load(db: duckdb.DuckDBPyConnection, **frames: pd.DataFrame) -> None:
    for name, frame in frames.items():
        days = {column: frame[column].dt.date for column in frame.select_dtypes("datetime")}
        db.register(name, frame.assign(**days))


def _script(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text("utf-8")


def _without_reference_categories(panel: pd.DataFrame, categories: dict[str, str]) -> pd.DataFrame:
    """A text control's commonest category is what the others are compared with."""
    weeks = panel[panel["variable"].isin(list(categories))].groupby("variable")["value"].sum()
    return panel[~panel["variable"].isin(weeks.groupby(categories).idxmax())]


def _save(db: duckdb.DuckDBPyConnection, tables: dict[str, pd.DataFrame], path: Path) -> None:
    quoted = str(path).replace("'", "''")
    try:
        db.execute(f"attach '{quoted}' as saved (storage_version '{OLDEST_CLIENT}')")
        for name, frame in tables.items():
            days = [f"{column}::date as {column}" for column in frame.select_dtypes("datetime")]
            replaced = f"replace ({', '.join(days)})" if days else ""
            db.register("frame", frame)
            db.execute(f"create table saved.{name} as select * {replaced} from frame")
        db.execute("detach saved")
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise OSError(f"The panel could not be saved: {error}") from None
