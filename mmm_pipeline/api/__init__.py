"""The Python interface: fit data frames, open stored versions, and ask them questions."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
