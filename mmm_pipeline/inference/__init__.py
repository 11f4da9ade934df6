"""Mode search, sampling, convergence and reweighting for a PyMC model. It knows no marketing."""
