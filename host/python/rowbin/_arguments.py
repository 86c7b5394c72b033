"""Scalar arguments, made fit for C."""

import operator
from collections.abc import Mapping
from typing import Any, TypeVar

_Value = TypeVar("_Value")


def integer(name: str, value: Any, *, bits: int = 64, least: int | None = None) -> int:
    """`value` as a signed integer of that width. C takes 0 for "default", so give `least`."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}, but must be an integer") from None
    if least is not None and number < least:
        raise ValueError(f"{name} is {number}, but must be at least {least}")
    if not -(1 << bits - 1) <= number < 1 << bits - 1:
        raise ValueError(f"{name} is {number}, which is past the limit of {bits}-bit integers")
    return number


def optional_count(name: str, value: Any, *, bits: int = 64) -> int:
    """A positive integer, or for None the 0 that asks C for its default."""
    return 0 if value is None else integer(name, value, bits=bits, least=1)


def choice(name: str, value: str, choices: Mapping[str, _Value]) -> _Value:
    if value not in choices:
        raise ValueError(f"{name} is {value!r}, but must be one of {', '.join(map(repr, choices))}")
    return choices[value]
