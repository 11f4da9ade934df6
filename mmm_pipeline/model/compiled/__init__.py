"""The response, the log density and their gradients, compiled by Numba once per installation."""
