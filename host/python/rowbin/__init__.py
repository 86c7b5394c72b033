"""LightGBM's trees as array operations, for NumPy, PyTorch, CuPy and JAX."""

from ._array import Array
from ._binner import Binner
from ._bins import Bins, histogram_bound
from ._core import RELEASE, StateError
from ._devices import Backend, backends
from ._files import Staged, load, stage
from ._forest import Forest
from ._grower import Grower
from ._ids import group_rows
from ._is_max import argmax, fill_is_max, is_max
from ._metadata import Metadata
from ._operations import OPERATIONS as _OPERATIONS
from ._ranking import best_first, lambdarank, ndcg
from ._trees import Splits, Tree, stack

__version__ = RELEASE

__all__ = [
    "Array",
    "Backend",
    "Binner",
    "Bins",
    "Forest",
    "Grower",
    "Metadata",
    "Splits",
    "Staged",
    "StateError",
    "Tree",
    "argmax",
    "backends",
    "best_first",
    "fill_is_max",
    "group_rows",
    "histogram_bound",
    "is_max",
    "lambdarank",
    "load",
    "ndcg",
    "stack",
    "stage",
]

# An operation needs no line above, except for type checkers.
for _name, _function in _OPERATIONS.items():
    if _function.__qualname__ == _name and _name not in __all__:
        globals()[_name] = _function
        __all__.append(_name)
