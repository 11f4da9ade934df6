"""Sources from a query and publishing to a database, against DuckDB, SQLite and a real PostgreSQL."""

import sqlite3
from contextlib import closing
from urllib.parse import quote

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from campaigns import campaign, finished
from helpers import mmm, panel_of, write_project
from services import free_port, postgres, postgres_programs

from mmm_pipeline import InputError
from mmm_pipeline.store import Publisher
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


PUBLISHING = {"publish_to": {"url_env": "WAREHOUSE"}}


def in_database(engine, model="main"):
    """The versions that a model's rows belong to, in any table."""
    names = [name for name in sa.inspect(engine).get_table_names() if name.startswith("mmm_")]
    tables = (pd.read_sql_table(name, engine) for name in names)
    return {v for table in tables for v in table.loc[table["model"] == model, "model_version"]}


def test_the_database_follows_the_live_version_under_a_view(engine, tmp_path):
    first = finished(campaign(tmp_path))
    assert finished(campaign(tmp_path, **PUBLISHING)) == first
    other = finished(campaign(tmp_path, model="other", **PUBLISHING), "other")
    with engine.begin() as connection:
        connection.exec_driver_sql(
            "create view bi as select week, value from mmm_panel where model = 'main'"
        )
        connection.exec_driver_sql(
            "alter table mmm_data_checks drop message"
        )  # As an older release's.
    second = finished(project := campaign(tmp_path, 1, **PUBLISHING))
    assert in_database(engine) == {second.name}
    assert sorted(pd.read_sql("select * from bi", engine)["value"]) == sorted(
        second.table("panel")["value"]
    )
    assert "message" in pd.read_sql_table("mmm_data_checks", engine)
    mmm(project, "publish", first.name)
    assert (in_database(engine), in_database(engine, "other")) == ({first.name}, {other.name})


def test_a_connection_lost_while_publishing_leaves_the_version_before_whole(engine, tmp_path):
    first = finished(campaign(tmp_path, **PUBLISHING))
    with engine.begin() as connection:
        connection.exec_driver_sql(
            """create function cut() returns trigger language plpgsql as
                'begin perform pg_terminate_backend(pg_backend_pid()); return new; end';
            create trigger cut before insert on mmm_panel execute function cut()"""
        )
    project = campaign(tmp_path, 1, **PUBLISHING)
    with pytest.raises(ConnectionError, match=r"was lost.*database keeps"):
        finished(project)
    assert in_database(engine) == {first.name}
    with engine.begin() as connection:
        connection.exec_driver_sql("drop trigger cut on mmm_panel")
    assert {finished(project).name} == in_database(engine) != {first.name}


def test_a_table_of_the_users_own_is_never_touched(engine, tmp_path):
    ROWS.to_sql("mmm_panel", engine)
    with pytest.raises(InputError, match="mmm_panel that is not a model's"):
        finished(campaign(tmp_path, **PUBLISHING))
    assert len(pd.read_sql_table("mmm_panel", engine)) == len(ROWS)


def test_chosen_tables_are_published_to_sqlite(tmp_path, monkeypatch):
    monkeypatch.setenv("BI", url := f"sqlite:///{tmp_path}/bi.db")
    finished(campaign(tmp_path, publish_to={"url_env": "BI", "prefix": "", "tables": "impact"}))
    assert sa.inspect(sa.create_engine(url, poolclass=sa.NullPool)).get_table_names() == [
        "impact",
        "release",
    ]


def test_a_database_that_is_down_leaves_the_live_version_alone(tmp_path, monkeypatch):
    live = finished(campaign(tmp_path))
    monkeypatch.setenv("WAREHOUSE", f"postgresql://mmm@127.0.0.1:{free_port()}/sales")
    project = on_server(tmp_path)
    assert "The database in WAREHOUSE cannot be reached" in mmm(project, "run", code=1).output
    assert Publisher(project, "main").live == live


def test_a_duckdb_query_sees_files_in_the_data_folder_alone(tmp_path):
    def reading(file):
        source = {"database": "raw/empty.duckdb", "query": f"select * from '{file}'"} | ROLES
        return write_project(tmp_path, {"days.csv": ROWS}, {"sources": [source]})

    project = reading(tmp_path / "data/raw/days.csv")
    duckdb.connect(project.data / "raw/empty.duckdb").close()
    assert len(pd.read_parquet(snapshot(project))) == len(ROWS)
    ROWS.to_csv(outside := tmp_path / "days.csv")
    with pytest.raises(InputError, match="Permission"):
        snapshot(reading(outside))


def test_without_a_read_only_mode_a_word_that_writes_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("WAREHOUSE", f"sqlite:///{tmp_path}/other.db")
    monkeypatch.setattr(queries, "READ_ONLY", {})
    with pytest.raises(InputError, match='without the word "into"'):
        snapshot(on_server(tmp_path, "select 1 into days"))
