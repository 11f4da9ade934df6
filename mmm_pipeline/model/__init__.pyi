from .beliefs import UnusableBeliefs as UnusableBeliefs
from .fitting import fit as fit
from .from_spec import build_problem as build_problem
from .lift_entries import gather_tests as gather_tests
from .posterior import Posterior as Posterior
from .problem import Problem as Problem
