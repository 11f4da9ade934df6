"""Whether a model can be trusted: validation, sensitivity, drift and the scorecard."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
