"""The marketing mix model: its data, terms, observations and priors, and the posterior that they give."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
