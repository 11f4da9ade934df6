"""A compiled model together with its data: a log density over unbounded points."""

import ctypes
import math
from collections.abc import Collection

import numpy as np
import xarray as xr
from scipy import sparse

from mmm_pipeline.arrays import Floats

from . import callback
from .compiling import CompiledModel

_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, *[ctypes.c_void_p] * 4)


class Table:
    """What the compiled code is handed: arrays by their addresses, and where parameters sit."""

    def __init__(self, arrays: list[Floats], parameters: list[tuple[int, ...]]) -> None:
        self.arrays = arrays
        rows = [*((array.ctypes.data, *array.shape) for array in arrays), *parameters]
        self.rows = np.array([(*row, *[1] * (callback.ROW - len(row))) for row in rows], np.int64)


class Density:
    """The log posterior density, up to a constant, of points whose coordinates are unbounded."""

    def __init__(self, model: CompiledModel, data: xr.Dataset) -> None:
        self.model, self.sizes, layout = model, dict(data.sizes), model.layout
        self._inputs = [np.array(data.sizes[dim], np.int64) for dim in layout.lengths]
        self._inputs += [
            np.asarray(data.variables[name].transpose(*dims).values, dtype, order="C")
            for name, (dims, dtype) in layout.data.items()
        ]
        self.positions = self._positions(layout.parameters)
        """Where each parameter sits in a point, as indices of the parameter's own shape."""
        self.size = sum(indices.size for indices in self.positions.values())
        self._call = _SIGNATURE(model.address)
        self._plain = self.table(np.zeros(self.size), sparse.eye_array(self.size, format="csr"))

    def table(self, origin: Floats, matrix: sparse.csr_array) -> Table:
        """For a sampler whose position stands for the point `origin + matrix @ position`."""
        indices = (part.astype(np.uint64) for part in (matrix.indptr, matrix.indices))
        arrays = [origin.astype(float), *indices, matrix.data.copy(), np.empty(0), *self._inputs]
        starts = np.cumsum([0, *(own.size for own in self.positions.values())])
        shapes = (own.shape for own in self.positions.values())
        return Table(arrays, [(at, *shape) for at, shape in zip(starts, shapes, strict=False)])

    def with_gradient(self, point: Floats) -> tuple[float, Floats]:
        return self._evaluate(point, self._plain.rows)

    def __call__(self, points: Floats) -> Floats:
        """The log density of each row of `points`."""
        return np.array([self.with_gradient(point)[0] for point in points])

    def values(self, points: Floats, names: Collection[str] | None = None) -> xr.Dataset:
        """The parameters and deterministics at each row of `points`, along the dimension `draw`.

        `log_density` is among them if `names` asks for it.
        """
        kept = self.model.layout.kept
        positions = self._positions(kept)
        wanted = {name: at for name, at in positions.items() if names is None or name in names}
        columns = np.concatenate([indices.ravel() for indices in wanted.values()])
        room, rows = np.empty(sum(at.size for at in positions.values())), self._plain.rows.copy()
        rows[callback.KEPT, :2] = room.ctypes.data, room.size
        values = np.empty((len(points), len(columns)))
        heights = np.empty(len(points))
        for at, point in enumerate(points):
            heights[at] = self._evaluate(point, rows)[0]
            room.take(columns, out=values[at])
        parts = np.split(values, np.cumsum([at.size for at in wanted.values()])[:-1], axis=1)
        return xr.Dataset(
            {
                name: (("draw", *kept[name]), part.reshape(len(points), *at.shape))
                for (name, at), part in zip(wanted.items(), parts, strict=True)
            }
            | ({"log_density": ("draw", heights)} if names and "log_density" in names else {})
        )

    def point(self, coordinates: dict[str, Floats | float]) -> Floats:
        """The point with these unbounded values, by parameter, and zero elsewhere."""
        point = np.zeros(self.size)
        for name, values in coordinates.items():
            point[self.positions[name]] = values
        return point

    def _positions(self, variables: dict[str, tuple[str, ...]]) -> dict[str, Floats]:
        positions, start = {}, 0
        for name, dims in variables.items():
            shape = [self.sizes[dim] for dim in dims]
            positions[name] = np.arange(start, start := start + math.prod(shape)).reshape(shape)
        return positions

    def _evaluate(self, point: Floats, rows: Floats) -> tuple[float, Floats]:
        point, out = np.ascontiguousarray(point, float), np.full(self.size + 1, np.nan)
        at = out.ctypes.data
        self._call(self.size, point.ctypes.data, at + out.itemsize, at, rows.ctypes.data)
        return out[0], out[1:]
