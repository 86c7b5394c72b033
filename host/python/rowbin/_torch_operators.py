"""The operators in torch.ops.rowbin.

Each has a function that makes its empty result, which is all that tracing runs, and one that does
the work.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import _shapes, _traced
from ._bins import Bins, histogram_bound
from ._is_max import argmax, is_max
from ._traced import BinArrays

_LIBRARY = torch.library.Library("rowbin", "DEF")

_BINS = (
    "Tensor bin_values, Tensor? row_ptr, Tensor feature_offsets, Tensor omitted_bins, "
    "SymInt slots, SymInt max_bins"
)
_SIGNED = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def _define(
    schema: str, empty: Callable[..., Any], run: Callable[..., Any], *tags: torch.Tag
) -> None:
    name = _LIBRARY.define(schema, tags=(torch.Tag.pt2_compliant_tag, *tags))
    _LIBRARY.impl(name, run, "CompositeExplicitAutograd")
    _LIBRARY.impl(name, torch.library.fallthrough_kernel, "Autograd")  # no result has a gradient
    torch.library.register_fake(f"rowbin::{name}", empty, lib=_LIBRARY)


def _capturing(tensor: Tensor) -> bool:
    return bool(tensor.is_cuda and torch.cuda.is_current_stream_capturing())


def _tuple(axes: list[int] | None) -> tuple[int, ...] | None:
    return None if axes is None else tuple(axes)


def _empty_mask(x: Tensor, axes: Any, offsets: Any, dtype: torch.dtype, unchecked: bool) -> Tensor:
    return torch.empty_like(x, dtype=dtype)


def _is_max(x: Tensor, axes: Any, offsets: Any, dtype: torch.dtype, unchecked: bool) -> Tensor:
    # is_max lays its mask out as _empty_mask does.
    unchecked = unchecked or (offsets is not None and _capturing(x))
    other = None if dtype == x.dtype else dtype
    return is_max(x, _tuple(axes), offsets=offsets, dtype=other, unchecked=unchecked)


_define(
    "is_max(Tensor x, int[]? axes, Tensor? offsets, ScalarType dtype, bool unchecked) -> Tensor",
    _empty_mask,
    _is_max,
)


def _empty_index(x: Tensor, axes: Any, offsets: Any, keepdims: bool, unchecked: bool) -> Tensor:
    return x.new_empty(_shapes.index_shape(x.shape, axes, offsets, keepdims), dtype=torch.int64)


def _argmax(x: Tensor, axes: Any, offsets: Any, keepdims: bool, unchecked: bool) -> Tensor:
    out = _empty_index(x, axes, offsets, keepdims, unchecked)
    unchecked = unchecked or _capturing(x)
    argmax(x, _tuple(axes), offsets=offsets, keepdims=keepdims, out=out, unchecked=unchecked)
    return out


_define(
    "argmax(Tensor x, int[]? axes, Tensor? offsets, bool keepdims, bool unchecked) -> Tensor",
    _empty_index,
    _argmax,
)


def _empty_bound(values: Tensor, unchecked: bool) -> Tensor:
    return values.new_empty(_shapes.channels(values), dtype=torch.float32)


def _histogram_bound(values: Tensor, unchecked: bool) -> Tensor:
    out = _empty_bound(values, unchecked)
    histogram_bound(values, out=out, unchecked=unchecked or _capturing(values))
    return out


_define("histogram_bound(Tensor values, bool unchecked) -> Tensor", _empty_bound, _histogram_bound)


def _on_bins(function: Callable[..., Any]) -> Callable[..., Any]:
    """Gathers an operator's first arguments, which are those of _BINS, into one."""
    return lambda *flat, **named: function(BinArrays(*flat[:6]), *flat[6:], **named)


def _borrow(bins: BinArrays[Tensor]) -> Bins:
    return Bins.borrow(
        bins.row_ptr,
        bins.values,
        bins.feature_offsets,
        bins.omitted_bins,
        slots=bins.slots,
        max_bins=bins.max_bins,
    )


def _empty_histogram(
    bins: BinArrays[Tensor],
    values: Tensor,
    rows: Tensor | None,
    node_offsets: Tensor | None,
    node_ids: Tensor | None,
    bound: Tensor | None,
    **options: Any,
) -> Tensor:
    nodes, counts = options["nodes"], options["counts"]
    shape = _traced.histogram_shape(bins.slots, values, node_offsets, node_ids, nodes, counts)
    return bins.values.new_empty(shape, dtype=options["dtype"])


def _histogram(bins: BinArrays[Tensor], values: Tensor, *tensors: Any, **options: Any) -> Tensor:
    out = _empty_histogram(bins, values, *tensors, **options)
    options |= zip(("rows", "node_offsets", "node_ids", "bound"), tensors, strict=True)
    options["unchecked"] |= _capturing(out)
    _borrow(bins).histogram(values, out=out, **options)
    return out


_define(
    f"histogram({_BINS}, Tensor values, Tensor? rows, Tensor? node_offsets, Tensor? node_ids, "
    "Tensor? bound, *, SymInt? nodes, bool counts, SymInt? total_rows, ScalarType dtype, "
    "bool unchecked) -> Tensor",
    _on_bins(_empty_histogram),
    _on_bins(_histogram),
)


def _empty_lookup(bins: BinArrays[Tensor], rows: Tensor | None, *_: Any) -> Tensor:
    return bins.values.new_empty(bins.shape[:1] if rows is None else rows.shape, dtype=torch.int32)


def _lookup(
    bins: BinArrays[Tensor],
    rows: Tensor | None,
    features: Tensor | None,
    feature: int,
    unchecked: bool,
) -> Tensor:
    out = _empty_lookup(bins, rows)
    wanted = feature if features is None else features
    _borrow(bins).lookup(wanted, rows, out=out, unchecked=unchecked or _capturing(out))
    return out


_define(
    f"lookup({_BINS}, Tensor? rows, Tensor? features, SymInt feature, bool unchecked) -> Tensor",
    _on_bins(_empty_lookup),
    _on_bins(_lookup),
)


def _empty_take(
    bins: BinArrays[Tensor], rows: Tensor, stored: int | None, unchecked: bool
) -> list[Tensor]:
    if bins.row_ptr is None:
        return [bins.values.new_empty(rows.shape[0], bins.shape[1])]
    size = torch.library.get_ctx().new_dynamic_size() if stored is None else stored
    return [bins.values.new_empty(size), rows.new_empty(rows.shape[0] + 1, dtype=torch.int64)]


def _as_signed(index: Callable[[Tensor], Tensor], tensor: Tensor) -> Tensor:
    """Indexes a tensor of an unsigned type, most of which torch can only store and convert."""
    return index(tensor.view(_SIGNED[tensor.element_size()])).view(tensor.dtype)


def _take(
    bins: BinArrays[Tensor], rows: Tensor, stored: int | None, unchecked: bool
) -> list[Tensor]:
    """Gathers with torch's kernels: rowbin's own take allocates and waits, so defies capture."""
    checked = not (unchecked or _capturing(rows))
    _traced.require_row_list(bins, rows)
    if checked:
        _borrow(bins).lookup(0, rows)  # refuses a bad row
    rows = rows.clamp(0, bins.shape[0] - 1)
    if bins.row_ptr is None:
        return [_as_signed(lambda values: values[rows], bins.values)]

    starts, ends = _as_signed(lambda ptr: ptr[torch.stack([rows, rows + 1])], bins.row_ptr).long()
    row_ptr = torch.nn.functional.pad((ends - starts).cumsum(0), (1, 0))
    if stored is None:
        stored = int(row_ptr[-1])
    elif checked:
        _traced.require_room(stored, int(row_ptr[-1]))
    places = torch.arange(stored, device=rows.device)
    gather = functools.partial(_traced.gather_spans, torch, starts, row_ptr, places)
    return [_as_signed(gather, bins.values), row_ptr]


_TAKE = f"({_BINS}, Tensor rows, SymInt? stored, bool unchecked) -> Tensor[]"
_define(f"take{_TAKE}", _on_bins(_empty_take), _on_bins(_take))
_define(
    f"take_measured{_TAKE}",
    _on_bins(_empty_take),
    _on_bins(_take),
    torch.Tag.dynamic_output_shape,
    torch.Tag.cudagraph_unsafe,
)
