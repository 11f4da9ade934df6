from .any_mmm import lift_design as lift_design
from .budget import plan_budget as plan_budget
from .forecasts import forecast as forecast
from .grids import response_grid as response_grid
from .next_test import rank_tests as rank_tests
from .scenarios import what_if as what_if
