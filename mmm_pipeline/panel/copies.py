"""Refusing rows that two sources both count, whether from one file or from a copy of it."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.exports.arithmetic import PROOF, digits
from mmm_pipeline.exports.labels import MIXER, hashed
from mmm_pipeline.text import fold

from .downloads import Block

MIN_ROWS = 3
SAMPLE = 200_000


@dataclass(frozen=True)
class _Sample:
    """Some of a column's rows. Which ones depends only on their date and amount, in any file."""

    source: int
    file: str
    role: str
    rows: pd.DataFrame
    limit: int


@dataclass
class Copies:
    _counted: dict[tuple, Floats] = field(default_factory=dict)
    _samples: list[_Sample] = field(default_factory=list)

    def count(
        self, source: int, block: Block, role: str, column: str, rows: Floats, names: pd.Categorical
    ) -> None:
        """Note that a source counts these rows of a column, under these names."""
        part, table = block.rows, block.rows.table
        key = table.name, table.top, role, fold(table.header[table.index(column)])
        counted = self._counted.setdefault(key, np.zeros(0, int))
        lines = part.lines.astype(int) << 17 | block.start
        if len(counted) and (twice := rows & np.isin(lines, counted)).any():
            raise part.refuse(
                twice, column, "would be counted twice. Name it only once in `sources`."
            )
        self._counted[key] = np.concatenate([counted, lines[rows]])
        if block.source.overlapping_files != "add":
            sample = _sample(source, block, role, column, rows, names)
            for earlier in self._samples:
                if earlier.role == role and earlier.source != source and earlier.file != block.file:
                    _refuse_copy(earlier, sample, column)
            self._samples.append(sample)


def _sample(
    source: int, block: Block, role: str, column: str, rows: Floats, names: pd.Categorical
) -> _Sample:
    values = np.asarray(block.rows.values[column])
    places = np.flatnonzero(rows & ~block.replaced & (np.abs(values) > 0))
    keys = np.round(values[places] * 100).astype(np.int64).view(np.uint64)
    keys *= MIXER
    keys += block.start[places].view(np.uint64)
    keys *= MIXER
    limit = min(2**64 * SAMPLE // max(len(places), 1), 2**64 - 1)
    places, keys = places[keys <= limit], keys[keys <= limit]
    labels = sum(
        (hashed([cells[places]], len(places)) for cells in block.rows.labels.values()), keys
    )
    columns = {"key": keys, "row": labels, "day": block.start[places], "amount": values[places]}
    return _Sample(source, block.file, role, pd.DataFrame(columns | {"name": names[places]}), limit)


def _refuse_copy(one: _Sample, other: _Sample, column: str) -> None:
    """Steady budgets may be equal by design, so two channels must also share many amounts."""
    first, second = (
        a.rows[
            (a.rows["key"] <= b.limit)
            & a.rows["day"].between(b.rows["day"].min(), b.rows["day"].max())
        ]
        for a, b in ((one, other), (other, one))
    )
    smaller, larger = sorted((first, second), key=len)
    same = smaller[smaller["key"].isin(larger["key"])]
    if len(same) < max(MIN_ROWS, 0.5 * len(smaller)):
        return
    identical = same["row"].isin(larger["row"]).all() and set(same["name"]) <= set(larger["name"])
    if identical or digits(same["amount"].to_numpy()) > 4 * PROOF:
        raise InputError(
            f"{one.file} and {other.file} have the same amounts of {column} on the same days, so they "
            "would be counted twice. Remove one source, or set `overlapping_files: add` on it if they "
            "are different things."
        )
