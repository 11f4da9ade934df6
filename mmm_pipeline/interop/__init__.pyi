from .fitted_mmm import FittedMMM as FittedMMM
from .format_1 import from_format_1 as from_format_1
from .labels import labelled_draws as labelled_draws
from .netcdf import load_posterior as load_posterior
from .netcdf import save_posterior as save_posterior
from .netcdf import stored_format as stored_format
