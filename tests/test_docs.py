import re
from pathlib import Path

import duckdb
import pytest
from generate import pages

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_pages_are_up_to_date():
    assert all(
        (ROOT / "docs" / name).read_text("utf-8") == text for name, text in pages().items()
    ), "make docs"


@pytest.mark.parametrize(
    "query", re.findall(r"```sql\n(.*?)```", (ROOT / "docs/bi.md").read_text(), re.DOTALL)
)
def test_each_example_query_finds_rows(query, demo, monkeypatch):
    monkeypatch.chdir(demo[0].root)
    assert duckdb.sql(query).fetchall()


def test_links_lead_to_files():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    ]
    assert links and not [
        (page.name, link) for page, link in links if not (page.parent / link).exists()
    ]
