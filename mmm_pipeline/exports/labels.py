"""What the text columns of a table say: which rows a filter selects, and which series each is in."""

import fnmatch
import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.spec.sources import Filter

from .vocabulary import PATTERNS, WORDS

NO_LABEL = ["", *WORDS["dashes"]]
MIXER = np.uint64(0x9E3779B97F4A7C15)
SAMPLE_DATES, SAMPLE_ROWS = 150, 300_000

type Column = Callable[[str], pd.Categorical]


def says(kind: str, cells: pd.Categorical) -> Floats:
    """Which cells hold the vocabulary's pattern of that name."""
    texts = pd.Series(cells.categories, dtype="str")
    return texts.str.match(f".*(?:{PATTERNS[kind]})", case=False).to_numpy()[cells.codes]


def matches(column: Column, rule: Filter) -> list[Floats]:
    """For each column of a filter, which rows match one of its patterns."""
    found = []
    for name, patterns in rule.items():
        # fnmatch takes linear time however many stars there are. Only they are special here.
        literal = (re.sub(r"[?\[]", r"[\g<0>]", _tidy(pattern)) for pattern in patterns)
        test = re.compile("|".join(map(fnmatch.translate, literal))).fullmatch
        cells = column(name)
        found.append(np.array([bool(test(_tidy(text))) for text in cells.categories])[cells.codes])
    return found


def filtered(column: Column, where: Filter, exclude: Filter, count: int) -> Floats:
    """Which of `count` rows match `where` in every column, and `exclude` in none."""
    keep = np.ones(count, bool)
    for rows in (*matches(column, where), *(~rows for rows in matches(column, exclude))):
        keep &= rows
    return keep


def hashed(columns: Iterable[pd.Categorical], count: int) -> Floats:
    """A number for each of `count` rows that is the same, in any file, where their cells are."""
    keys = np.zeros(count, np.uint64)
    for cells in columns:
        keys *= MIXER
        keys += pd.util.hash_array(cells.categories.to_numpy(object), categorize=False)[cells.codes]
    return keys


def sample_of_dates(start: Floats, rows: Floats, wanted: int = SAMPLE_DATES) -> Floats:
    """The positions of the marked rows on evenly spaced dates: enough for a pattern to show."""
    dates = np.sort(pd.unique(start[rows]))
    wanted = min(wanted, max(12, SAMPLE_ROWS * len(dates) // max(rows.sum(), 1)))
    if len(dates) > wanted:
        chosen = dates[np.linspace(0, len(dates) - 1, wanted).astype(int)]
        rows = rows & pd.Index(start.view(int)).isin(chosen.view(int))
    return np.flatnonzero(rows)


def follows_date(cells: pd.Categorical, start: Floats) -> bool:
    """Whether a column never differs within a date, as a weekday or a period's last day does not."""
    return bool(pd.Series(cells.codes).groupby(start).nunique().max() == 1)


def _tidy(text: str) -> str:
    return " ".join(text.casefold().split())
