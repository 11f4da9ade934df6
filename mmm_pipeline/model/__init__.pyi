from .beliefs import UnusableBeliefs as UnusableBeliefs
from .fitting import fit as fit
from .from_spec import build_problem as build_problem
from .lift_entries import gather_tests as gather_tests
from .posterior import Posterior as Posterior
from .prior_draws import draw_prior as draw_prior
from .problem import Problem as Problem
from .reuse import fingerprint as fingerprint
