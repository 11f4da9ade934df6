"""What a reader should know before trusting a mix model's numbers, in sentences."""

from .inputs import ReportInputs
from .wording import counted, day, days, listed

SUSPECT = 0.5
"""From this value of `follows_demand` on, a channel is named as suspect."""
NOTABLE = 0.02
"""The share of a week's KPI that must be set aside for the first screen to mention it."""


def caveats(inputs: ReportInputs) -> list[str]:
    found = (_demand_led, _coarse_data, _left_out, _outliers, _no_unit)
    return [sentence for find in found if (sentence := find(inputs))]


def _demand_led(inputs: ReportInputs) -> str | None:
    roi = inputs["roi"]
    if "follows_demand" not in roi or (suspects := roi[roi["follows_demand"] >= SUSPECT]).empty:
        return None
    names = listed(suspects.sort_values("spend", ascending=False)["channel"])
    return (
        f"Spend on {names} seems to rise and fall with demand, so it can look more effective than "
        "it is. The ROI and its range allow for that doubt, which only a lift test can settle."
    )


def _no_unit(inputs: ReportInputs) -> str | None:
    if inputs.units.value or inputs.mix_spec.model.kpi_unit:
        return None
    return (
        "The spec does not say whether the KPI is money or a count. Set `model.kpi_unit`: it makes "
        "ROI more accurate, and for money shows which channels pay."
    )


def _coarse_data(inputs: ReportInputs) -> str | None:
    if not inputs.has("grains"):
        return None
    rows, told = inputs["grains"], []
    rows = rows.assign(days=(rows["period_end"] - rows["period_start"]).dt.days + 1)
    if len(kpi := rows[rows["role"] == "kpi"]):
        longest = kpi["days"].max()
        grain = "by month" if 28 <= longest <= 35 else f"in periods of up to {longest} days"
        told.append(
            f"The files give {inputs.units.the_kpi} {grain}, so the model learns from "
            f"{counted(kpi['period_start'].nunique(), 'figure')}. Its weekly charts spread each one "
            "over its days."
        )
    if len(spend := rows.loc[rows["role"] == "spend", "variable"].unique()):
        told.append(f"The files do not say in which weeks of a month {listed(spend)} ran.")
    return " ".join(told)


def _left_out(inputs: ReportInputs) -> str | None:
    periods = [
        f"{days(own.start, own.end)} ({own.reason})" for own in inputs.mix_spec.model.leave_out
    ]
    return f"The model does not learn from {listed(periods, 4)}." if periods else None


def _outliers(inputs: ReportInputs) -> str | None:
    if not inputs.has("contributions"):
        return None
    rows = inputs["contributions"].query("kind == 'set_aside' and component == 'outliers'")
    total = inputs["contributions"].groupby("week")["contribution"].sum()
    share = rows.groupby("week")["contribution"].sum() / total
    weeks = share.index[share.abs() > NOTABLE]
    if weeks.empty:
        return None
    return (
        f"The model sets aside {counted(len(weeks), 'unusual week')}, starting {listed(map(day, weeks), 3)}. "
        "Name any that had a known cause under `model.events`."
    )
