"""The best test, ready to run: the plan with it written in, and the spec that will read it."""

import io
from typing import Any

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from mmm_pipeline.model.data import MixData
from mmm_pipeline.spec import MixSpec
from mmm_pipeline.spec.sources import UNNAMED

from .candidates import Proposal

TEST_MODEL = "next_test"
"""The name that the draft suggests for itself."""


def plan_with_test(plan: pd.DataFrame, test: Proposal, data: MixData) -> dict[str, pd.DataFrame]:
    """The table `media_plan_with_test`; nothing for a test that the plan's weeks and spend cannot hold."""
    changed, unchanged, _ = test.contrast
    cells = pd.MultiIndex.from_product([data.geos, changed.channels, changed.weeks])
    change = pd.Series((changed.spend - unchanged.spend).ravel(), cells)
    # A national model sees a geo test as a larger change in a part of the nation.
    change *= test.spend_delta / change.sum()
    rows = pd.MultiIndex.from_frame(plan[["geo", "channel", "week"]])
    written = change.reindex(rows, fill_value=0).to_numpy()
    spend, rounding = plan["spend"] + written, 1e-6 * abs(test.spend_delta)
    if (
        not test.dates
        or abs(written.sum() - test.spend_delta) > rounding
        or spend.min() < -rounding
    ):
        return {}
    spend = np.where((written < 0) & (spend < rounding), 0, spend)
    table = plan[["week", "geo", "channel", "part_of"]].assign(spend=spend, test_change=written)
    return {"media_plan_with_test": table}


def geo_lift_spec(test: Proposal, spec: MixSpec) -> str | None:
    """As YAML, the spec that will read the test; None unless it has geos and dates."""
    if not (test.geos and test.dates):
        return None
    settings: dict[str, Any] = {"channel": test.channel, "treated": list(test.geos)}
    settings |= dict(zip(("start", "end", "cooldown_days"), test.dates, strict=True))
    shared = spec.model_dump(
        mode="json", include={"sources", "panel"}, exclude_defaults=True, by_alias=True
    )
    # The test lies after the weeks that the mix model may have been limited to.
    shared.get("panel", {}).pop("end", None)
    shared["sources"] = [{k: _as_typed(v) for k, v in own.items()} for own in shared["sources"]]
    document = {"template": "geo_lift", "test": settings, **{k: v for k, v in shared.items() if v}}
    # Spend that is national, or split into campaigns, does not show what changed in these geos.
    if test.contrast.channels != (test.channel,) or not all(
        own.geo for own in spec.sources if own.spend
    ):
        settings["spend_delta"] = round(float(test.spend_delta), 2)
    text = io.StringIO()
    text.write(
        f"# When the test and its cooldown are over, correct anything that ran otherwise, and save this\n"
        f"# as data/models/{TEST_MODEL}.yaml. Then add to the mix model's spec:\n"
        f"#   calibration: {{lift_tests: [{{geo_lift: {TEST_MODEL}}}]}}\n"
    )
    YAML().dump(document, text)
    return text.getvalue()


def _as_typed(setting: Any) -> Any:
    """A source's setting, with a single unnamed column written as just that column."""
    return setting[UNNAMED] if isinstance(setting, dict) and list(setting) == [UNNAMED] else setting
