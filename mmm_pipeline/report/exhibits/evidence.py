"""Where the ROIs come from: beliefs, tests, other priors, and what moved since the last version."""

import numpy as np
import pandas as pd

from mmm_pipeline.report import marks
from mmm_pipeline.report.inputs import ReportInputs
from mmm_pipeline.report.tables import Column, Table, estimate, text
from mmm_pipeline.report.wording import days, plain

from .drivers import against_data
from .registry import CHARTS, TABLES, Chart, ranged, stacked

BASES = {"believed": "believed before", "data_alone": "data alone", "calibrated": "all together"}
NORMAL_90 = 1.645


@CHARTS.of("prior_fan")
def prior_fan(inputs: ReportInputs) -> Chart:
    return Chart(
        "What the priors allow before any fitting",
        f"By week over {inputs.window}, with a 90% band.",
        inputs["prior_fan"],
        lambda rows: against_data(inputs, rows, "prior", "median"),
    )


@CHARTS.of("roi_evidence")
def evidence(inputs: ReportInputs) -> Chart:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        # A wide prior would squeeze everything else into a corner.
        reach = 1.6 * rows.loc[rows["basis"] != "believed", "roi_q95"].max()
        limit = reach if reach < rows["roi_q95"].max() else None
        rows = ranged(rows, "roi", "median", name=rows["channel"], series=rows["basis"].map(BASES))
        return marks.intervals(rows, inputs.units.roi_axis, limit=limit)

    note = f'Medians and 90% ranges over {inputs.window}. "All together" is what this report uses.'
    data = inputs.units.roi_in_money(inputs["roi_evidence"])
    return Chart("ROI as believed, from the data, and with tests", note, data, draw)


@CHARTS.of("sensitivity_runs")
def sensitivity(inputs: ReportInputs) -> Chart:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        rows = rows.assign(name=rows["channel"], middle=rows["roi_mean"])
        default = rows[rows["configuration"] == "default"]
        margin = NORMAL_90 * default["roi_sd"]
        low, high = (default["middle"] - margin).clip(lower=0), default["middle"] + margin
        both = stacked(
            default.assign(series="this report", low=low, high=high),
            rows.drop(default.index).assign(series="other priors"),
        )
        return marks.intervals(both, inputs.units.roi_axis)

    note = (
        f"Mean ROI over {inputs.window}. Where the dots spread as widely as this report's rough 90% "
        "range, the assumptions matter as much as the data."
    )
    data = inputs.units.roi_in_money(inputs["sensitivity_runs"])
    return Chart("ROI under other priors", note, data, draw)


@TABLES.of("lift_tests")
def lift_tests(inputs: ReportInputs) -> Table:
    rows = inputs["lift_tests"]
    margin = NORMAL_90 * rows["se"]
    rows = rows.assign(
        measured_q05=rows["kpi_delta"] - margin,
        measured_q95=rows["kpi_delta"] + margin,
        about=[
            f"{test.id}: {test.channel}, {days(test.start, test.end)}"
            + (f". Skipped. {test.reason}" if test.status == "skipped" else "")
            for test in rows.itertuples()
        ],
    )
    columns = [
        text("Test", "about"),
        Column("Change in spend", "spend_delta", "change"),
        estimate("Measured", "measured", "change", middle="kpi_delta"),
        estimate("In the model", "implied", "change"),
    ]
    note = f"The change in {inputs.units.the_kpi} over each test's own dates and regions."
    return Table("Lift tests", note, rows, columns)


@TABLES.of("structure")
def structure(inputs: ReportInputs) -> Table:
    rows = inputs["structure"].drop_duplicates("variant")
    setting = rows["variant"].str.contains(": ") & ~rows["variant"].str.startswith("without ")
    rows = rows.assign(
        variant=rows["variant"].mask(setting, rows["variant"].map(plain)),
        plausible=np.where(rows["plausible"], "yes", "no"),
    )
    columns = [text("Form", "variant"), Column("Error", "crps"), text("Plausible", "plausible")]
    note = f"Weekly error in {inputs.units.the_kpi} on held-out weeks (CRPS). Lower is better."
    return Table("Other forms of the model", note, rows, columns)


def _drift(inputs: ReportInputs) -> pd.DataFrame:
    rows = inputs["drift"]
    return inputs.units.roi_in_money(rows, "change", *rows.filter(like="from_"))


@CHARTS.of("drift")
def drift(inputs: ReportInputs) -> Chart | None:
    def draw(rows: pd.DataFrame) -> marks.Plot:
        causes = rows.set_index("channel").filter(like="from_")
        causes = causes.loc[:, causes.any() | (causes.columns == "from_sampling")]
        causes.columns = [plain(name.removeprefix("from_")) for name in causes]
        long = causes.rename_axis(index="name", columns="series").stack().reset_index(name="value")
        long["start"] = long.groupby(["name", long["value"] > 0])["value"].cumsum() - long["value"]
        return marks.bars(long, "Change in ROI", side_by_side=False)

    if not inputs["drift"]["change"].any():
        return None
    note = "Each version's ROI is over its own weeks. Sampling is the noise of the computation."
    return Chart("Why each ROI moved", note, _drift(inputs), draw)


@TABLES.of("drift", name="drift")
def drift_table(inputs: ReportInputs) -> Table:
    rows = _drift(inputs)
    columns = [
        text("Channel", "channel"),
        Column("ROI before", "roi_before"),
        Column("ROI now", "roi_after"),
        Column("Change", "change", "change"),
    ]
    note = f"Against version {rows['compared_with'].iloc[0]}, which was live before this one."
    return Table("ROI then and now", note, rows, columns)
