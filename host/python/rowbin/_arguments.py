"""Scalar arguments, made fit for C."""

import operator
from collections.abc import Mapping
from typing import Any, TypeVar

_Value = TypeVar("_Value")

INT32_MAX = 2**31 - 1
_INT64_MAX = 2**63 - 1


def integer(name: str, value: Any, *, least: int = -_INT64_MAX, most: int = _INT64_MAX) -> int:
    """C takes 0 for "default", so give `least` where 0 must not pass for that."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}, but must be an integer") from None
    if number < least:
        raise ValueError(f"{name} is {number}, but must be at least {least}")
    if number > most:
        raise ValueError(f"{name} is {number}, over the limit of {most}")
    return number


def optional_count(name: str, value: Any, *, most: int = _INT64_MAX) -> int:
    """A positive integer, or for None the 0 that asks C for its default."""
    return 0 if value is None else integer(name, value, least=1, most=most)


def real(name: str, value: Any, *, positive: bool = False) -> float:
    """Say `positive` where C would take 0 for "default"."""
    if not hasattr(value, "__float__") or getattr(value, "shape", ()) != ():
        raise TypeError(f"{name} is {value!r}, but must be a number")
    if positive and not float(value) > 0:
        raise ValueError(f"{name} is {value}, but must be above 0")
    return float(value)


def choice(name: str, value: str, choices: Mapping[str, _Value]) -> _Value:
    if value not in choices:
        raise ValueError(f"{name} is {value!r}, but must be one of {', '.join(map(repr, choices))}")
    return choices[value]
