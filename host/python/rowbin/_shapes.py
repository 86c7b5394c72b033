"""The shapes of results, from those of the arguments: anything that has a `.shape` will do.

Where an argument's own shape is wrong these give some answer, and leave the refusal to the plugin.
"""

from collections.abc import Sequence
from typing import Any

from numpy.exceptions import AxisError

from ._arguments import INT32_MAX, integer
from ._core import MAX_CHANNELS, MAX_OUTPUTS


def reduced_axes(rank: int, axis: Any, offsets: Any) -> list[int] | None:
    """Counted from the end, so that they stay right when vmap adds one in front."""
    if axis is None:
        return list(range(-rank, 0)) if offsets is None else None
    if type(axis) is int and -rank <= axis < rank:
        return [axis % rank - rank]
    axes = []
    for given in axis if isinstance(axis, (tuple, list, range)) else (axis,):
        at = integer("axis", given, least=-INT32_MAX, most=INT32_MAX)
        if not -(rank or 1) <= at < (rank or 1):  # as in NumPy, a scalar has an axis
            raise AxisError(at, rank)
        axes.append(at - rank if at >= 0 else at)
    return axes if rank else []


def segments(offsets: Any) -> int:
    ends: int = offsets.shape[0] if offsets.shape else 0  # int() would pin a compiler's symbol
    return max(ends - 1, 0)


def index_shape(
    shape: Sequence[int], axes: list[int] | None, offsets: Any, keepdims: bool
) -> list[int]:
    if axes is None or offsets is not None:
        return [segments(offsets)]
    lengths = []
    for at in range(-len(shape), 0):
        # To torch 2.11's compiler, a number is never `in` a list of symbols.
        if not any(at == axis for axis in axes):
            lengths.append(shape[at])
        elif keepdims:
            lengths.append(1)
    return lengths


def channels(values: Any) -> int:
    """How many to allocate for: none where the plugin is about to refuse that many."""
    count: int = values.shape[1] if len(values.shape) == 2 else 1
    return count if count <= MAX_CHANNELS else 0


def outputs(last_axes: Sequence[int]) -> tuple[int, ...]:
    """The axis of vector leaves, if there is one that the plugin will not refuse."""
    return (last_axes[0],) if len(last_axes) == 1 and last_axes[0] <= MAX_OUTPUTS else ()


def first_values(values: Any, channels: Any) -> Any:
    """Of a histogram, which takes one or the other."""
    if (values is None) == (channels is None):
        raise TypeError("a histogram takes either values or channels")
    if channels is None:
        return values
    if not isinstance(channels, (list, tuple)):
        raise TypeError(f"channels is a {type(channels).__name__}, but must be a list of vectors")
    if not 1 <= len(channels) <= MAX_CHANNELS:
        raise ValueError(f"channels lists {len(channels)} vectors, but takes 1 to {MAX_CHANNELS}")
    return channels[0]
