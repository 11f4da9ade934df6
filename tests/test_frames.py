"""A data frame gives the panel, or the refusal, that its file would."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import panel_of, write_project

from mmm_pipeline import InputError
from mmm_pipeline.panel import save_frames

TABLE = pd.DataFrame(
    {
        "week": pd.date_range("2026-01-05", periods=8, freq="7D"),
        "sales": 100.125 + np.arange(8),
        "tv": [1.234, 0] * 4,
        "promo": [True, False, False, False] * 2,
    }
)
ROLES = {"date": "week", "kpi": "sales", "spend": ["tv"], "levers": ["promo"]}


def panel_from(root, frames, *sources):
    spec = save_frames(frames, {"sources": sources or [ROLES]}, root / "data")
    panel = panel_of(write_project(root, {}, spec))["panel"]
    return panel.pivot(index="week", columns="variable", values="value")


@pytest.mark.parametrize(
    "frame",
    [
        TABLE,
        TABLE.set_index("week")[::-1],
        TABLE.assign(week=TABLE["week"].dt.to_period("W"), note=[1, "a"] * 4),
        TABLE.assign(week=TABLE["week"].dt.tz_localize("Asia/Tokyo")).convert_dtypes(),
        pl.from_pandas(TABLE).with_columns(pl.col("week").dt.date(), label=pl.lit("a")),
        pa.table(TABLE),
    ],
    ids=["pandas", "indexed", "periods", "zoned", "polars", "arrow"],
)
def test_every_kind_of_frame_keeps_its_values(tmp_path, frame):
    panel = panel_from(tmp_path, frame)
    assert list(panel.index) == list(TABLE["week"])
    np.testing.assert_array_equal(panel[["kpi", "tv", "promo"]], TABLE.iloc[:, 1:].astype(float))


def test_frames_are_matched_to_sources_by_name(tmp_path):
    sales = {"file": "raw/sales.csv", "date": "week", "kpi": "sales"}
    ads = {"file": "../ads", "date": "week", "spend": ["tv"]}
    frames = {"raw/sales.csv": TABLE[["week", "sales"]], "../ads": TABLE[["week", "tv"]]}
    assert panel_from(tmp_path, frames, sales, ads)["tv"].tolist() == TABLE["tv"].tolist()
    with pytest.raises(InputError, match="in a dict by name"):
        panel_from(tmp_path, TABLE, sales, ads)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.concat([TABLE, TABLE[:1]]), "appears twice"),
        (pl.from_pandas(TABLE).with_columns(sales=np.r_[np.nan, np.ones(7)]), "sales is missing"),
        (TABLE.assign(tv=[1, "tbc"] * 4), '"tbc" in column tv is not a number'),
        (TABLE.assign(tv=np.inf), "is not a number"),
        (pl.from_pandas(TABLE).lazy(), "collect"),
        (TABLE[["week", "tv", "tv"]], "two columns"),
        ({"sales": TABLE}, "`file: sales`"),
    ],
)
def test_a_frame_is_refused_as_a_file_is(tmp_path, frame, message):
    with pytest.raises(InputError, match=message):
        panel_from(tmp_path, frame)
