"""The steps of a refresh: one plain function per asset, and the order that they run in."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
