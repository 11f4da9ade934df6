"""The model: its terms and observations, added up."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from mmm_pipeline.inference.compiling import CompiledModel, compiled
from mmm_pipeline.inference.density import Density

from .equation import Equation
from .observations import OBSERVATIONS
from .setup import Setup
from .terms import TERMS

if TYPE_CHECKING:
    import pymc as pm

PARTS = (*TERMS, *OBSERVATIONS)
_compiled: list[CompiledModel] = []


def model_inputs(setup: Setup) -> xr.Dataset:
    """Every array that the model reads, by name and with named dimensions."""
    own = (part.inputs(setup) for part in PARTS if hasattr(part, "inputs"))
    return xr.Dataset(
        {
            name: (dims, np.asarray(values))
            for arrays in own
            for name, (dims, values) in arrays.items()
        }
    )


def build_model(inputs: xr.Dataset) -> "pm.Model":
    """The PyMC model, with the inputs as its data and every size symbolic."""
    import pymc as pm
    import pymc.dims as pmd

    with pm.Model(check_bounds=False) as model:
        for dim, length in inputs.sizes.items():
            model.add_coord(str(dim), length=length)
        for name, array in inputs.items():
            pmd.Data(str(name), array.values, dims=array.dims)
        equation = Equation(model)
        for part in PARTS:
            if hasattr(part, "add"):
                part.add(equation)
    return model


def density_of(inputs: xr.Dataset) -> Density:
    """The model's log density for these inputs. The first call after an install compiles it."""
    if not _compiled:
        here = Path(__file__)
        sources = [Path(str(part.__file__)) for part in PARTS]
        sources += [here, here.with_name("equation.py"), here.with_name("curves.py")]
        _compiled.append(compiled(functools.partial(build_model, inputs), sources))
    return Density(_compiled[0], inputs)
