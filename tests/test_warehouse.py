"""Sources from a query, against DuckDB, SQLite and a real PostgreSQL."""

import sqlite3
from contextlib import closing
from urllib.parse import quote

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from helpers import mmm, panel_of, write_project
from services import free_port, postgres, postgres_programs

from mmm_pipeline import InputError
from mmm_pipeline.warehouse import queries

PASSWORD = "s3cret@Pa55/word"
DAYS = pd.date_range("2026-03-02", periods=56)
ROWS = pd.DataFrame({"day": DAYS.date, "sales": 1000.125 + np.arange(56), "tv": np.arange(56) % 5})
ROLES = {"date": "day", "kpi": "sales", "spend": {"tv": "tv"}}
EVERYTHING = "select * from days"


@pytest.fixture(scope="module")
def server():
    if not postgres_programs():
        pytest.skip("Debian's postgresql is not installed")
    with postgres(PASSWORD) as port:
        yield f"postgresql://mmm:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/postgres"


@pytest.fixture
def engine(server, monkeypatch):
    monkeypatch.setenv("WAREHOUSE", server)
    engine = sa.create_engine(
        sa.make_url(server).set(drivername="postgresql+psycopg"), poolclass=sa.NullPool
    )
    with engine.begin() as connection:
        connection.exec_driver_sql("drop schema public cascade; create schema public")
    ROWS.to_sql("days", engine, index=False)
    return engine


@pytest.fixture(params=["duckdb", "sqlite", "postgresql"])
def project_for(request, tmp_path):
    """A function from a query to a project that runs it on ROWS."""
    (file := tmp_path / "data/raw/warehouse.db").parent.mkdir(parents=True)
    where = {"database": "raw/warehouse.db"}
    if request.param == "duckdb":
        with duckdb.connect(file) as db:
            db.from_df(ROWS).create("days")
    elif request.param == "sqlite":
        with closing(sqlite3.connect(file)) as db:
            ROWS.astype({"day": str}).to_sql("days", db, index=False)
    else:
        request.getfixturevalue("engine")
        where = {"url_env": "WAREHOUSE"}
    return lambda query: write_project(
        tmp_path, {}, {"sources": [where | {"query": query} | ROLES]}
    )


def on_server(root, query=EVERYTHING, **sections):
    source = {"url_env": "WAREHOUSE", "query": query} | ROLES
    return write_project(root, {}, {"sources": [source], **sections})


def snapshot(project):
    version = project.register("main")
    (file,) = version.files(version.spec.sources[0].pattern).values()
    return file


def test_a_query_gives_the_panel_of_the_same_rows_in_a_file(project_for, tmp_path):
    project = project_for("-- 100% of the days\nselect * from days where 'a:b' like '%:b';")
    project.register("main")
    spec = {"sources": [{"file": "raw/days.csv", "decimal": "."} | ROLES]}
    from_file = panel_of(write_project(tmp_path / "file", {"days.csv": ROWS}, spec))
    pd.testing.assert_frame_equal(panel_of(project)["panel"], from_file["panel"])


def test_only_the_rows_decide_a_snapshot(project_for, monkeypatch):
    monkeypatch.setattr(queries, "BATCH", 2)
    query = "select day, nullif(tv, 0) as tv, sales {} from days order by {}"
    orders = [
        ("", "day"),
        ("", "2 desc"),
        ("* 0.1 * 3 / 0.3 as sales", "random()"),
        ("+ 0.01 as sales", "day"),
    ]
    saved = [snapshot(project_for(query.format(*order))).read_bytes() for order in orders]
    assert saved[0] == saved[1] == saved[2] != saved[3]


@pytest.mark.parametrize(
    "query",
    [
        "delete from days",
        "select 1; delete from days",
        "with gone as (delete from days returning *) select * from gone",
        "with one as (select 1) delete from days",
        "select * into other from days",
    ],
)
def test_a_query_cannot_write(project_for, query):
    with pytest.raises(InputError):
        project_for(query).register("main")
    assert len(pd.read_parquet(snapshot(project_for(EVERYTHING)))) == len(ROWS)


def test_a_wrong_or_empty_query_says_so(project_for):
    for query, cause in [("select * from dais", "dais"), (f"{EVERYTHING} where tv < 0", "no rows")]:
        assert cause in mmm(project_for(query), "run", code=2).output


def test_a_function_that_writes_is_stopped_by_the_server(engine, tmp_path):
    with engine.begin() as connection:
        connection.exec_driver_sql("create sequence counter")
    with pytest.raises(InputError, match="read-only"):
        on_server(tmp_path, "select nextval('counter')").register("main")


def test_a_version_changes_only_with_the_data_and_keeps_its_own_copy(engine, tmp_path):
    project = on_server(tmp_path)
    first, kept, state = project.register("main"), snapshot(project), project.file_state("main")
    with engine.begin() as connection:
        connection.exec_driver_sql("update days set tv = tv where tv = 1")  # It moves those rows.
    assert (project.describe("main").version, project.file_state("main")) == (first.name, state)
    with engine.begin() as connection:
        connection.exec_driver_sql("update days set tv = 9")
    assert project.describe("main", requery=False).version == first.name
    assert project.describe("main").version != first.name
    assert pd.read_parquet(kept)["tv"].sum() == ROWS["tv"].sum()


def test_decimals_and_zoned_midnights_keep_their_values(engine, tmp_path):
    with engine.begin() as connection:
        connection.exec_driver_sql("alter role mmm set timezone = 'Europe/Berlin'")
    query = (
        "select day::timestamptz, sales::numeric(12, 3), tv::numeric, gen_random_uuid() from days"
    )
    (project := on_server(tmp_path, query)).register("main")
    weekly = panel_of(project)["panel"].query("role == 'kpi'")["value"]
    assert weekly.tolist() == ROWS["sales"].to_numpy().reshape(-1, 7).sum(axis=1).tolist()


def test_a_connection_lost_midway_makes_no_version(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(queries, "BATCH", 10)
    query = f"{EVERYTHING} where case when sales > 1040 then pg_terminate_backend(pg_backend_pid()) else true end"
    project = on_server(tmp_path, query)
    assert "was lost" in mmm(project, "run", code=1).output
    assert not project.versions() and not list(project.data.glob(".queries/*"))


def test_credentials_reach_no_message_or_file(engine, server, tmp_path, monkeypatch):
    project = on_server(tmp_path)
    project.register("main")
    stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert b"s3cret" not in stored
    port = str(sa.make_url(server).port)
    for url in (
        server.replace("s3cret", "s3cret2"),
        server.replace(port, str(free_port())),
        server.replace(port, "s3cret"),
        server.replace("postgresql", "nosuchbase"),
        server + "?s3cret=1",
        "s3cret",
    ):
        monkeypatch.setenv("WAREHOUSE", url)
        with pytest.raises((InputError, ConnectionError), match="WAREHOUSE") as raised:
            project.register("main")
        assert "s3cret" not in str(raised.value) and raised.value.__context__ is None
    for key in ("url_env", "database", "file", "missing"):
        spec = {"sources": [{key: server, "query": EVERYTHING} | ROLES]}
        assert "s3cret" not in mmm(write_project(tmp_path, {}, spec), "run", code=2).output
