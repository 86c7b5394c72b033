"""What rowbin.torch and rowbin.jax share: bins as plain arrays, and a take of fixed size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from . import _dtypes, _shapes
from ._array import Array
from ._bins import Bins

ArrayT = TypeVar("ArrayT")


@dataclass(frozen=True, eq=False)
class BinArrays(Generic[ArrayT]):
    """Bins as a runtime's own arrays, which its compiler can trace and shard."""

    values: ArrayT
    row_ptr: ArrayT | None
    feature_offsets: ArrayT
    omitted_bins: ArrayT
    slots: int
    max_bins: int

    @property
    def is_sparse(self) -> bool:
        return self.row_ptr is not None

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and features; of each shard, for stacked shards."""
        arrays: BinArrays[Any] = self
        rows = arrays.values.shape[-2] if arrays.row_ptr is None else arrays.row_ptr.shape[-1] - 1
        return rows, arrays.omitted_bins.shape[-1]


def arrays_of(bins: Bins, convert: Callable[[Array], ArrayT]) -> BinArrays[ArrayT]:
    return BinArrays(
        convert(bins.values),
        None if bins.row_ptr is None else convert(bins.row_ptr),
        convert(bins.feature_offsets),
        convert(bins.omitted_bins),
        bins.slots,
        bins.max_bins,
    )


def histogram_shape(
    slots: int, values: Any, node_offsets: Any, node_ids: Any, nodes: int | None, counts: bool
) -> tuple[int, int, int]:
    if nodes is None and node_ids is not None:
        raise ValueError("node_ids needs nodes=, as the result's shape may not depend on contents")
    if nodes is None:
        nodes = 1 if node_offsets is None else _shapes.segments(node_offsets)
    elif nodes < 0:
        raise ValueError(f"nodes is {nodes}, but must be at least 0")
    return nodes, slots, _shapes.channels(values) + (1 if counts else 0)


def gather_spans(xp: Any, starts: Any, row_ptr: Any, places: Any, values: Any) -> Any:
    """What `places` hold when spans of `values` are laid end to end, span i at row_ptr[i].

    `xp` is torch or jax.numpy. No shape depends on any contents. Spare places hold any value.
    """
    if len(values) == 0 or len(starts) == 0:
        return xp.zeros_like(places, dtype=values.dtype)
    spans = xp.searchsorted(row_ptr[1:-1], places, side="right")
    return values[xp.clip(starts[spans] + (places - row_ptr[spans]), 0, len(values) - 1)]


def require_row_list(bins: BinArrays[Any], rows: Any) -> None:
    """What even an unchecked take refuses, as it needs no look at the contents."""
    if (dtype := _dtypes.name_of(rows.dtype)) not in ("int32", "int64"):
        raise TypeError(f"rows is {dtype}, but must be int32 or int64")
    if rows.ndim != 1:
        raise ValueError(f"rows has shape {list(rows.shape)}, but must have rank 1")
    if len(rows) and not bins.shape[0]:
        raise ValueError(f"rows lists {len(rows)} rows, but the bins have none")


def require_room(stored: int, needed: int) -> None:
    if stored < needed:
        raise ValueError(f"stored is {stored}, but the rows hold {needed} values")


def require_arrays(bins: object, runtime: str) -> None:
    if not isinstance(bins, BinArrays):
        raise TypeError(
            f"bins is a {type(bins).__name__}: pass rowbin.{runtime}.from_bins(bins), made once "
            "and outside any compiled function"
        )
