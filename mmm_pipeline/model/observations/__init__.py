"""The likelihoods on what the terms predict. Each has `inputs` and `add`, as a term does."""

from . import baseline_share, kpi, lift_tests

OBSERVATIONS = (kpi, lift_tests, baseline_share)
