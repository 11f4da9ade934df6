"""posterior.nc in format 2: a whole Posterior as named arrays and JSON.

    /posterior   the draws by chain, labelled, as ArviZ reads them
    /inputs      every other array, named for its place, such as `problem.data.media.spend`
    `record`     an attribute with the rest as JSON, which refers to those arrays by name

The record follows the fields of the dataclasses. On reading, a field that has since been added takes
its default, and one that has been removed is ignored. Any other change needs a new format.
"""

import dataclasses
import functools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import h5py
import numpy as np
import pandas as pd
import xarray as xr
from pydantic import BaseModel, ConfigDict, TypeAdapter

from mmm_pipeline.arrays import Floats
from mmm_pipeline.errors import InputError
from mmm_pipeline.inference.nuts import Chains
from mmm_pipeline.inference.sampling import Diagnostics
from mmm_pipeline.model.design import Design
from mmm_pipeline.model.posterior import Posterior
from mmm_pipeline.model.problem import Problem
from mmm_pipeline.model.setup import Setup, Tuning

from .labels import labelled_draws, labels

FORMAT = 2
ENGINE: Final = "h5netcdf"
DIMENSIONS = {
    "kpi": ("series", "week"),
    "periods": ("period", "week"),
    "observed": ("series", "period"),
    "spend": ("geo", "channel", "week"),
    "exposure": ("geo", "channel", "week"),
    "controls": ("geo", "control", "week"),
    "population": ("geo",),
    "frequency": ("geo", "week"),
    "read": ("geo", "week"),
    "variances": ("kernel",),
    "set_aside": ("series", "period"),
    "demand": ("series", "period"),
    "centring": ("series", "channel", "geo_effect"),
    "points": ("chain", "draw", "coordinate"),
    "diverging": ("chain", "draw"),
}
"""By field. An array that is not listed is stored all the same, with numbered dimensions."""


@dataclass(frozen=True)
class Record:
    """All of a posterior but its draws."""

    problem: Problem
    tuning: Tuning
    chains: Chains | None
    diagnostics: Diagnostics | None


def save_posterior(posterior: Posterior, file: Path) -> None:
    """Write the posterior. Draws are rounded to single precision, which is seven digits."""
    record = Record(
        posterior.problem, posterior.setup.tuning, posterior.chains, posterior.diagnostics
    )
    arrays: dict[str, Floats] = {}
    # NetCDF reads a dimension of length zero as unlimited, so the layout stands in for empty draws.
    layout = {
        name: (array.dims, array.shape, array.dtype.name)
        for name, array in posterior.draws.variables.items()
    }
    attributes = {
        "format_version": FORMAT,
        "record": json.dumps(_as_json(record, (), arrays)),
        "draws": json.dumps(layout),
    }
    groups = {"posterior": labelled_draws(posterior), "inputs": _labelled(arrays, posterior)}
    for group in groups.values():
        for array in group.data_vars.values():
            if "draw" in array.dims and array.dtype == float:
                array.encoding["dtype"] = "float32"
    tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=attributes), **groups})
    # HDF5 can take the process down when a write fails, so it writes to memory.
    file.write_bytes(tree.to_netcdf(engine=ENGINE))


def load_posterior(file: Path) -> Posterior:
    """The posterior that `save_posterior` wrote."""
    if (found := stored_format(file)) != FORMAT:
        release = "a later release. Upgrade" if found > FORMAT else "0.2. Open its version's folder"
        raise InputError(f"{file} was written by {release} to read it.")
    with h5py.File(file) as stored:
        fields = json.loads(
            stored.attrs["record"], object_hook=functools.partial(_from_json, stored["inputs"])
        )
        draws = {
            name: (dims, _read(stored["posterior"], name, shape, dtype))
            for name, (dims, shape, dtype) in json.loads(stored.attrs["draws"]).items()
        }
    (record,) = _reader().validate_python([fields])
    problem = record.problem
    setup = Setup(problem, record.tuning, Design(problem, problem.data.timeline))
    return Posterior(setup, xr.Dataset(draws), record.chains, record.diagnostics)


def stored_format(file: Path) -> int:
    """The format of a posterior.nc. Format 1 did not name itself."""
    with h5py.File(file) as stored:
        return 1 if "pipeline" in stored else int(stored.attrs["format_version"].item())


def _as_json(value: Any, place: tuple[str, ...], arrays: dict[str, Floats]) -> Any:
    """The value in JSON's types. Its arrays go into `arrays`, and leave their names behind."""
    match value:
        case np.ndarray():
            arrays[name := ".".join(place)] = value
            return {"$array": name, "shape": value.shape, "dtype": value.dtype.name}
        case np.generic():
            return value.item()
        case pd.DatetimeIndex():
            return {"$dates": value.strftime("%Y-%m-%d").tolist(), "unit": value.unit}
        case pd.DataFrame():
            return {"$table": value.to_dict("list")}
        case BaseModel():
            return value.model_dump(mode="json", by_alias=True)
        case dict():  # Its keys are users' names, which NetCDF may not take, so they are numbered.
            pairs = [list(pair) for pair in value.items()]
            return {"$dict": _as_json(pairs, place, arrays)}
        case list() | tuple() if not hasattr(value, "_fields"):
            return [_as_json(one, (*place, str(n)), arrays) for n, one in enumerate(value)]
        case None | str() | int() | float():
            return value
    return {name: _as_json(getattr(value, name), (*place, name), arrays) for name in _fields(value)}


def _fields(record: Any) -> list[str]:
    """Those that a named tuple or a dataclass is built from."""
    return getattr(record, "_fields", []) or [f.name for f in dataclasses.fields(record) if f.init]


def _from_json(inputs: h5py.Group, value: dict[str, Any]) -> Any:
    match value:
        case {"$array": name, "shape": shape, "dtype": dtype}:
            return _read(inputs, name, shape, dtype)
        case {"$dates": dates, "unit": unit}:
            return pd.DatetimeIndex(dates).as_unit(unit)
        case {"$table": columns}:
            return pd.DataFrame(columns)
        case {"$dict": pairs}:
            return dict(pairs)
    return value


def _read(group: h5py.Group, name: str, shape: list[int], dtype: str) -> Floats:
    if 0 in shape:
        return np.empty(shape, dtype)
    return np.asarray(group[name][()], dtype).reshape(shape)


def _labelled(arrays: dict[str, Floats], posterior: Posterior) -> xr.Dataset:
    """The arrays with named dimensions. One that is not of its usual length is the array's own."""
    known, variables = labels(posterior), {}
    for name, values in arrays.items():
        field = name.rstrip(".0123456789").rpartition(".")[2]
        dims = DIMENSIONS.get(field, ())
        if len(dims) != values.ndim:
            dims = tuple(f"{name}.{axis}" for axis in range(values.ndim))
        own = [
            dim if dim not in known or len(known[dim]) == size else f"{name}.{dim}"
            for dim, size in zip(dims, values.shape, strict=True)
        ]
        if values.size:
            variables[name] = own, values
    dataset = xr.Dataset(variables)
    return dataset.assign_coords({dim: own for dim, own in known.items() if dim in dataset.dims})


@functools.cache
def _reader() -> TypeAdapter[tuple[Record]]:
    """Builds the dataclasses from their annotations, so that no class is named in the file."""
    return TypeAdapter(tuple[Record], config=ConfigDict(arbitrary_types_allowed=True))
