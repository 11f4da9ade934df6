"""A posterior outside this program: on disk, from earlier formats, and in pymc-marketing."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
