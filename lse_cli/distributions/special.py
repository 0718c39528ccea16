"""The compiled functions of scipy.special, without the rest of that package.

Its import also loads an array-API layer, numpy.f2py and numpy.testing, which is a sixth of a small run. So the
module that holds the functions is imported by itself; should scipy move it, the usual import takes over.
"""

import sys
from importlib import import_module, util
from typing import Any

_PACKAGE = "scipy.special"
_NEEDED = ("chdtrc", "fdtrc", "ndtr", "ndtri", "stdtr", "stdtrit")


def _load() -> Any:
    if _PACKAGE not in sys.modules and (spec := util.find_spec(_PACKAGE)):
        sys.modules[_PACKAGE] = util.module_from_spec(spec)
        try:
            functions = import_module(f"{_PACKAGE}._ufuncs")
            if all(hasattr(functions, name) for name in _NEEDED):
                return functions
        except (ImportError, AttributeError):
            pass
        finally:
            del sys.modules[_PACKAGE]
    return import_module(_PACKAGE)


special = _load()
