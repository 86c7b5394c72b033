"""rowbin's operations as PyTorch operators, for torch.compile and CUDA graphs.

Arguments mean what they do in `rowbin`. A call that is being compiled or captured runs unchecked.
"""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor

from . import _shapes, _torch_operators, _traced  # noqa: F401 (defines the operators)
from ._bins import Bins
from ._traced import BinArrays

__all__ = [
    "BinArrays",
    "argmax",
    "from_bins",
    "histogram",
    "histogram_bound",
    "is_max",
    "lookup",
    "take",
]

_operators = torch.ops.rowbin


def _axes(axis: int | Sequence[int] | None) -> Sequence[int] | None:
    return axis if axis is None or isinstance(axis, Sequence) else [axis]


def _unchecked(asked: bool) -> bool:
    return asked or torch.compiler.is_compiling()


class _StraightThrough(torch.autograd.Function):  # type: ignore[misc]
    """Adding `x - x.detach()` to the mask would turn an infinite logit into NaN."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor, axes: Any, offsets: Any, dtype: torch.dtype, unchecked: bool) -> Any:
        return _operators.is_max.default(x, axes, offsets, dtype, unchecked)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        """Has nothing to save, but torch.func insists on it."""

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return gradient, None, None, None, None


def is_max(
    x: Tensor,
    axis: int | Sequence[int] | None = None,
    *,
    offsets: Tensor | None = None,
    dtype: torch.dtype | None = None,
    straight_through: bool = False,
    unchecked: bool = False,
) -> Tensor:
    """1 at each group's winner and 0 elsewhere.

    It has no gradient, or with `straight_through` that of `x` itself.
    """
    dtype = x.dtype if dtype is None else dtype
    if straight_through and not (x.is_floating_point() and dtype.is_floating_point):
        raise TypeError(f"straight_through needs floats, but x is {x.dtype} and the mask {dtype}")
    operator = _StraightThrough.apply if straight_through else _operators.is_max.default
    return cast(Tensor, operator(x, _axes(axis), offsets, dtype, _unchecked(unchecked)))


def argmax(
    x: Tensor,
    axis: int | Sequence[int] | None = None,
    *,
    offsets: Tensor | None = None,
    keepdims: bool = False,
    unchecked: bool = False,
) -> Tensor:
    """Each group's winner as int64, or -1 for an empty group."""
    index = _operators.argmax.default(x, _axes(axis), offsets, keepdims, _unchecked(unchecked))
    return cast(Tensor, index)


def from_bins(bins: Bins) -> BinArrays[Tensor]:
    """The bins' own memory as tensors. Torch cannot mark them read-only: do not write to them."""
    return _traced.arrays_of(bins, torch.from_dlpack)


def _flat(bins: BinArrays[Tensor]) -> tuple[Any, ...]:
    _traced.require_arrays(bins, "torch")
    arrays = bins.values, bins.row_ptr, bins.feature_offsets, bins.omitted_bins
    return *arrays, bins.slots, bins.max_bins


def histogram_bound(values: Tensor, *, unchecked: bool = False) -> Tensor:
    """Each channel's largest magnitude."""
    return cast(Tensor, _operators.histogram_bound.default(values, _unchecked(unchecked)))


def histogram(
    bins: BinArrays[Tensor],
    values: Tensor,
    *,
    rows: Tensor | None = None,
    node_offsets: Tensor | None = None,
    node_ids: Tensor | None = None,
    nodes: int | None = None,
    counts: bool = False,
    bound: Tensor | float | None = None,
    total_rows: int | None = None,
    dtype: torch.dtype = torch.float64,
    unchecked: bool = False,
) -> Tensor:
    """Exact sums of `values` as [nodes, slots, channels]. They have no gradient."""
    if bound is not None and not isinstance(bound, Tensor):
        bound = values.new_full((_shapes.channels(values),), bound, dtype=torch.float32)
    sums = _operators.histogram.default(
        *_flat(bins),
        *(values, rows, node_offsets, node_ids, bound),
        nodes=nodes,
        counts=counts,
        total_rows=total_rows,
        dtype=dtype,
        unchecked=_unchecked(unchecked),
    )
    return cast(Tensor, sums)


def lookup(
    bins: BinArrays[Tensor],
    features: Tensor | int,
    rows: Tensor | None = None,
    *,
    unchecked: bool = False,
) -> Tensor:
    """The int32 bin of one feature, or of one each, in the listed rows or in all."""
    wanted = (features, 0) if isinstance(features, Tensor) else (None, features)
    found = _operators.lookup.default(*_flat(bins), rows, *wanted, _unchecked(unchecked))
    return cast(Tensor, found)


def take(
    bins: BinArrays[Tensor], rows: Tensor, *, stored: int | None = None, unchecked: bool = False
) -> BinArrays[Tensor]:
    """The listed rows, in order and with repeats.

    How many values sparse rows hold depends on the data, and finding out waits for the device. A
    CUDA graph therefore needs `stored`: the room to leave for them. If `row_ptr[-1]` of an
    unchecked call comes out larger, the result is unspecified.
    """
    flat = _flat(bins)
    operator = _operators.take_measured if bins.is_sparse and stored is None else _operators.take
    taken = operator.default(*flat, rows, stored, _unchecked(unchecked))
    return BinArrays(taken[0], taken[1] if bins.is_sparse else None, *flat[2:])
