"""Asks questions of endgame tables. Only the names in `__all__` are public.

They are listed in `__init__.pyi` and imported on first use, because Numba takes half a second to load.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
