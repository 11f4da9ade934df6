"""A posterior's data and draws, under pymc-marketing's names and along its dimensions."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mmm_pipeline.arrays import Floats
from mmm_pipeline.model.data import MixData

from .calendar import Calendar
from .labels import labelled_draws
from .parts import baseline_parts


@dataclass(frozen=True)
class Groups:
    """The library's `geo` is there only for a geo model, and its target is the sum of the results."""

    calendar: Calendar

    @property
    def data(self) -> MixData:
        return self.calendar.posterior.data

    @functools.cached_property
    def constants(self) -> xr.Dataset:
        data, calendar = self.data, self.calendar
        amounts = calendar.amounts[..., : len(data.weeks)]
        arrays = {
            "channel_data": self._dated(amounts, "channel"),
            "target_data": self._dated(data.kpi),
            "week_position": ("date", np.arange(len(data.weeks))),
            "target_scale": 1.0,
        }
        if data.control_names:
            arrays["control_data"] = self._dated(data.controls, "control")
        if not np.array_equal(amounts, data.media.spend):
            arrays["channel_spend"] = self._dated(data.media.spend, "channel")
        constants = xr.Dataset(arrays)
        busiest = constants["channel_data"].max("date")
        return constants.assign(channel_scale=busiest.where(busiest > 0, 1.0))

    def draws(self, table: pd.DataFrame) -> xr.Dataset:
        """The model's own draws, and beside them those that the library looks for.

        `table` is `contributions`.
        """
        posterior, data = self.calendar.posterior, self.data
        draws, weekly = self._own, self.weekly(self.calendar.demand)
        if data.frequency:
            draws = draws.assign(
                {f"frequency_{n}": np.exp(draws[f"log_frequency_{n}"]) for n in ("half", "slope")}
            )
        scale = weekly["media_scale"].values.reshape(len(posterior), len(data.series), -1)
        beta, kappa = map(self._by_channel, self.calendar.steady_curves(scale))
        parts = self._contributions(table)
        return draws.assign(
            weekly
            | {f"{name}_contribution": own for name, own in parts.items()}
            # The target's scale is 1, so these are the same arrays.
            | {f"{name}_contribution_original_scale": own for name, own in parts.items()}
            | {"saturation_beta": beta, "saturation_kappa": kappa / self.constants["channel_scale"]}
        )

    def _contributions(self, table: pd.DataFrame) -> dict[str, xr.DataArray]:
        posterior, data = self.calendar.posterior, self.data
        media = np.empty((len(posterior), len(data.series), len(data.channels), len(data.weeks)))
        for at, name in enumerate(data.channels):
            media[:, :, at] = posterior.weekly(data.media, name)
        rest, seasons, controls = baseline_parts(posterior, table, media)
        parts = {
            "channel": self._dated(media, "channel", drawn=True),
            "intercept": self._dated(rest, drawn=True),
            "yearly_seasonality": self._dated(seasons, drawn=True),
        }
        if data.control_names:
            parts["control"] = self._dated(controls, "control", drawn=True)
        return parts

    def weekly(self, demand: Floats) -> dict[str, xr.DataArray]:
        """`Calendar.under`, labelled."""
        coords = {"series": list(self.data.series), "calendar_week": self.calendar.weeks}
        return {
            name: self._drawn(values, coords)
            for name, values in self.calendar.under(demand).items()
        }

    def tree(self, draws: xr.Dataset) -> dict[str, xr.Dataset]:
        """The groups of `idata`."""
        groups = {
            "posterior": draws,
            "constant_data": self.constants,
            "observed_data": xr.Dataset({"y": self.constants["target_data"]}),
        }
        if chains := self.calendar.posterior.chains:
            groups["sample_stats"] = xr.Dataset(
                {"diverging": self._drawn(chains.diverging.ravel(), {})}
            )
        return groups

    def controls_with(self, given: xr.Dataset) -> Floats:
        """The calendar's geos × controls × weeks, with the values that the library's inputs give."""
        controls = self.calendar.timeline.controls.copy()
        if "_control" in given:
            values = given["_control"].transpose(..., "control", "date").values
            controls[..., self.calendar.positions(given["date"].values)] = values
        return controls

    @functools.cached_property
    def _own(self) -> xr.Dataset:
        draws = labelled_draws(self.calendar.posterior)
        return draws.assign_coords(lag=np.arange(draws.sizes["lag"]))

    def _drawn(self, values: Floats, coords: dict[str, Any]) -> xr.DataArray:
        """Values whose first axis is the draws, by chain."""
        coords = {dim: self._own[dim].values for dim in ("chain", "draw")} | coords
        return xr.DataArray(
            values.reshape([len(own) for own in coords.values()]), coords, list(coords)
        )

    def _by_channel(self, values: Floats) -> xr.DataArray:
        """Draws × series × channels."""
        data = self.data
        series = {"outcome" if data.by_outcome else "geo": list(data.series)}
        kept = series if len(data.series) > 1 else {}
        return self._drawn(values, kept | {"channel": list(data.channels)})

    def _dated(self, values: Floats, *dims: str, drawn: bool = False) -> xr.DataArray:
        """Series × `dims` × weeks, after the draws if it is `drawn`, in the library's order."""
        data = self.data
        names = {"geo": data.geos, "channel": data.channels, "control": data.control_names}
        if not data.by_geo:
            values = values.sum(axis=int(drawn))
        values = np.moveaxis(values, -1, int(drawn))
        coords = {"date": data.weeks} | {d: list(names[d]) for d in ("geo",) * data.by_geo + dims}
        return self._drawn(values, coords) if drawn else xr.DataArray(values, coords, list(coords))
