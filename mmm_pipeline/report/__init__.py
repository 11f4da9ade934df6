"""The charts, the HTML page and the workbook, all made from a spec and its tables."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
