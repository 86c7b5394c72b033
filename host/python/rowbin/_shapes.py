"""The shapes of results, from those of the arguments: anything that has a `.shape` will do.

Where an argument's own shape is wrong these give some answer, and leave the refusal to the plugin.
"""

from collections.abc import Sequence
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from ._arguments import INT32_MAX, integer
from ._core import MAX_CHANNELS


def reduced_axes(rank: int, axis: Any) -> Sequence[int]:
    if axis is None:
        return range(rank)
    axes = axis if isinstance(axis, tuple | list) else (axis,)
    numbers = [integer("axis", at, least=-INT32_MAX, most=INT32_MAX) for at in axes]
    return normalize_axis_tuple(numbers, rank)


def segments(offsets: Any) -> int:
    ends: int = offsets.shape[0] if offsets.shape else 0  # int() would pin a compiler's symbol
    return max(ends - 1, 0)


def index_shape(
    shape: Sequence[int], axis: int | Sequence[int] | None, offsets: Any, keepdims: bool
) -> tuple[int, ...]:
    if offsets is not None:
        return (segments(offsets),)
    reduced = reduced_axes(max(len(shape), 1), axis)  # as in NumPy, a scalar has an axis
    if keepdims:
        return tuple(1 if at in reduced else length for at, length in enumerate(shape))
    return tuple(length for at, length in enumerate(shape) if at not in reduced)


def channels(values: Any) -> int:
    """How many to allocate for: none where the plugin is about to refuse that many."""
    count: int = values.shape[1] if len(values.shape) == 2 else 1
    return count if count <= MAX_CHANNELS else 0
