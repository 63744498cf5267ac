"""This is Offhook's public API. Its names are listed in `__init__.pyi`.

Each name is imported when it is first used, so the command line starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
