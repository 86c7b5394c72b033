"""Dtypes by name, which all runtimes agree on."""

import importlib
from typing import Any

import numpy as np

from ._core import View

# DLPack's type code and bits.
CODES = {
    "bool": (6, 8),
    **{f"int{bits}": (0, bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (2, bits) for bits in (16, 32, 64)},
    "bfloat16": (4, 16),
}
_NAMES = {code: name for name, code in CODES.items()}


def unsupported(argument: str, dtype: object) -> TypeError:
    return TypeError(
        f"{argument} is {dtype}, but must be bool, an integer, float16, bfloat16, float32 or "
        "float64"
    )


def name_of(dtype: Any) -> str:
    """The name of a `dtype=` argument: NumPy's, PyTorch's, a Python type or a string."""
    name = str(dtype).removeprefix("torch.")
    if name not in CODES and type(dtype).__module__ != "torch":
        name = np.dtype(dtype).name
    if name not in CODES:
        raise unsupported("dtype", name)
    return name


def name_in(view: View, argument: str = "the array") -> str:
    if (name := _NAMES.get(view.dtype)) is None:
        raise unsupported(argument, "of DLPack type code {} with {} bits".format(*view.dtype))
    return name


def numpy_dtype(name: str) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(
        importlib.import_module("ml_dtypes").bfloat16 if name == "bfloat16" else name
    )
    return dtype
