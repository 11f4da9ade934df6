"""Compiled loops as PyTensor operations, and transforms that make parameters easier to sample."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
import pytensor.xtensor as ptx
from pymc.dims.distributions.transforms import DimTransform, LogOddsTransform
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key

from .jit import digest, inner, loop_sources

type Pullback = Callable[[Sequence[Any], Sequence[Any], Any], Sequence[Any]]


class Loop(Op):
    """A Numba function of arrays that returns new float arrays with `ranks` dimensions.

    Only its first output has a derivative, and only by the first `varying` inputs. `derivative`
    takes the inputs, the outputs and the gradient by the first output, and returns those.
    """

    __props__ = ("name", "source")

    def __init__(
        self,
        function: Callable[..., Any],
        ranks: tuple[int, ...],
        varying: int = 0,
        derivative: Pullback | None = None,
    ) -> None:
        self.function, self.ranks = function, ranks
        self.varying, self.derivative = varying, derivative
        self.name, self.source = function.__name__, digest(loop_sources(function))

    def make_node(self, *inputs: Any) -> Apply:
        outputs = [pt.tensor(dtype="float64", shape=(None,) * rank) for rank in self.ranks]
        return Apply(self, [pt.as_tensor(value) for value in inputs], outputs)

    def perform(self, node: Apply, inputs: Sequence[Any], storage: Any) -> None:
        results = self.function(*inputs)
        for cell, result in zip(storage, results if storage[1:] else [results], strict=True):
            cell[0] = result

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [
            [index < self.varying and not output for output in range(len(self.ranks))]
            for index in range(len(node.inputs))
        ]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        assert self.derivative
        fixed = [DisconnectedType()() for _ in inputs[self.varying :]]
        return [*self.derivative(inputs, outputs, cotangents[0]), *fixed]


@register_funcify_and_cache_key(Loop)
def _compile_loop(op: Loop, **_: Any) -> tuple[Any, str]:
    function = op.function

    def call(*arrays: Any) -> Any:
        return function(*arrays)

    return numba_njit(call), op.name + op.source


@inner
def _multiply(rows: Any, matrix: Any) -> Any:
    """`rows @ matrix`. BLAS multiplies a few rows much faster one by one, as vectors."""
    rows, product = np.ascontiguousarray(rows), np.zeros((len(rows), matrix.shape[1]))
    if matrix.size and len(rows) > 4:
        np.dot(rows, matrix, product)
    elif matrix.size:
        for n in range(len(rows)):
            np.dot(rows[n], matrix, product[n])
    return product


@inner
def _multiply_transposed(rows: Any, matrix: Any) -> Any:
    return _multiply(rows, np.ascontiguousarray(matrix).T)


@inner
def _multiply_plain(rows: Any, matrix: Any) -> Any:
    return _multiply(rows, np.ascontiguousarray(matrix))


def _project_back(inputs: Any, outputs: Any, gradient: Any) -> list[Any]:
    return [Loop(_multiply_plain, (2,))(gradient, inputs[1])]


def project(rows: Any, matrix: Any) -> Any:
    """The dot product of two labelled matrices over their last dimension. `matrix` is data."""
    product = Loop(_multiply_transposed, (2,), 1, _project_back)(rows.values, matrix.values)
    return ptx.as_xtensor(product, dims=(rows.dims[0], matrix.dims[0]))


class Softplus(DimTransform):
    """Keeps a parameter above `least`: logarithmic well within `unit` of that, and linear beyond.

    Under a plain logarithm, the steep side of the exponential forces the sampler to small steps.
    """

    name = "softplus"

    def __init__(self, unit: float, least: float) -> None:
        self.unit, self.least = unit, least

    def forward(self, value: Any, *inputs: Any) -> Any:
        excess = (value - self.least) / self.unit
        return excess + ptx.math.log1mexp(-excess)

    def backward(self, value: Any, *inputs: Any) -> Any:
        return self.least + self.unit * ptx.math.softplus(value)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return np.log(self.unit) + value - ptx.math.softplus(value)


class Sheared(LogOddsTransform):
    """Log odds, which the compiled model samples with `offset` added.

    `offset` is a function of other parameters. It straightens a curved ridge between them and this
    one, and has a Jacobian of 1. PyMC's own samplers see plain log odds.
    """

    def __init__(self, offset: Any) -> None:
        self.offset = offset
