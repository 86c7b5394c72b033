"""rowbin's operations for JAX, as XLA custom calls that work under jit, vmap and shard_map.

Arguments mean what they do in `rowbin`. A traced call runs unchecked.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike, DTypeLike

from . import _dtypes, _shapes, _traced, _xla
from ._arguments import optional_count
from ._bins import Bins
from ._runtimes import Jax
from ._traced import BinArrays

__all__ = [
    "BinArrays",
    "argmax",
    "from_bins",
    "histogram",
    "histogram_bound",
    "is_max",
    "lookup",
    "split",
    "take",
]

jax.tree_util.register_dataclass(
    BinArrays,
    data_fields=["values", "row_ptr", "feature_offsets", "omitted_bins"],
    meta_fields=["slots", "max_bins"],
)

_JAX = Jax()


def _available(dtype: DTypeLike) -> DTypeLike:
    _JAX.require_kept(_dtypes.name_of(dtype))
    return np.dtype(dtype)


def _optional(array: ArrayLike | None) -> jax.Array | None:
    return None if array is None else jnp.asarray(array)


def _find_winners(
    x: jax.Array,
    axis: int | Sequence[int] | None,
    offsets: ArrayLike | None,
    unchecked: bool,
    *result: Any,
) -> jax.Array:
    attributes: dict[str, Any] = {}
    if offsets is None or axis is not None:
        # Counted from the end, the axes stay right when vmap adds one in front.
        axes = np.array(_shapes.reduced_axes(x.ndim, axis), np.int32) - np.int32(x.ndim)
        attributes = {"axes": axes} if axes.size else {"no_axes": True}
    operands = {"x": x, "offsets": offsets}
    return _xla.call(
        "is_max", operands, *result, unchecked=unchecked, batches=offsets is None, **attributes
    )


_with_gradient_of = jax.custom_jvp(lambda x, mask: mask)
_with_gradient_of.defjvps(lambda tangent, mask, *_: tangent.astype(mask.dtype), None)


def is_max(
    x: ArrayLike,
    axis: int | Sequence[int] | None = None,
    *,
    offsets: ArrayLike | None = None,
    dtype: DTypeLike | None = None,
    straight_through: bool = False,
    unchecked: bool = False,
) -> jax.Array:
    """1 at each group's winner and 0 elsewhere.

    Its gradient is zero, or with `straight_through` that of `x` itself.
    """
    x = jnp.asarray(x)
    dtype = x.dtype if dtype is None else _available(dtype)
    if straight_through and not all(jnp.issubdtype(t, jnp.floating) for t in (x.dtype, dtype)):
        raise TypeError(f"straight_through needs floats, but x is {x.dtype} and the mask {dtype}")
    mask = _find_winners(x, axis, offsets, unchecked, "mask", x.shape, dtype)
    return _with_gradient_of(x, mask) if straight_through else mask


def argmax(
    x: ArrayLike,
    axis: int | Sequence[int] | None = None,
    *,
    offsets: ArrayLike | None = None,
    keepdims: bool = False,
    unchecked: bool = False,
) -> jax.Array:
    """Each group's winner, or -1 for an empty group: int32, or int64 with x64."""
    x, offsets = jnp.asarray(x), _optional(offsets)
    shape = _shapes.index_shape(x.shape, axis, offsets, keepdims)
    return _find_winners(x, axis, offsets, unchecked, "index", shape, _JAX.index_dtype())


def from_bins(bins: Bins) -> BinArrays[jax.Array]:
    """The bins' own memory as a pytree of JAX arrays. Do not donate them."""
    if bins.row_ptr_bits == 64 and bins.values.shape[0] >= 2**32 and _JAX.index_dtype() != "int64":
        raise ValueError("bins with 2^32 stored values or more need jax_enable_x64")
    return _traced.arrays_of(bins, jnp.from_dlpack)


def _one_shard(bins: BinArrays[jax.Array]) -> BinArrays[jax.Array]:
    """Drops the leading axis of length 1 that shard_map leaves on what `split` stacked."""
    _traced.require_arrays(bins, "jax")
    if bins.omitted_bins.ndim == 1:
        return bins
    if len(bins.omitted_bins) != 1:
        raise ValueError(
            f"bins is a stack of {len(bins.omitted_bins)} shards: map over them, with vmap or "
            "with shard_map and as many devices"
        )
    shard: BinArrays[jax.Array] = jax.tree.map(lambda array: array[0], bins)
    return shard


def _on_bins(
    operation: str, bins: BinArrays[jax.Array], operands: dict[str, Any]
) -> functools.partial[jax.Array]:
    operands = operands | {
        "bin_values": bins.values,
        "row_ptr": bins.row_ptr,
        "feature_offsets": bins.feature_offsets,
        "omitted_bins": bins.omitted_bins,
    }
    return functools.partial(
        _xla.call, operation, operands, "out", slots=bins.slots, max_bins=bins.max_bins
    )


def histogram_bound(values: ArrayLike, *, unchecked: bool = False) -> jax.Array:
    """Each channel's largest magnitude. Shards combine theirs with `lax.pmax`."""
    values = jnp.asarray(values)
    shape = (_shapes.channels(values),)
    return _xla.call(
        "histogram_bound", {"values": values}, "out", shape, np.float32, unchecked=unchecked
    )


def histogram(
    bins: BinArrays[jax.Array],
    values: ArrayLike,
    *,
    rows: ArrayLike | None = None,
    node_offsets: ArrayLike | None = None,
    node_ids: ArrayLike | None = None,
    nodes: int | None = None,
    counts: bool = False,
    bound: ArrayLike | None = None,
    total_rows: int | None = None,
    dtype: DTypeLike = np.float64,
    unchecked: bool = False,
) -> jax.Array:
    """Exact sums of `values` as [nodes, slots, channels]. Without x64, ask for float32."""
    bins, values, node_offsets = _one_shard(bins), jnp.asarray(values), _optional(node_offsets)
    shape = _traced.histogram_shape(bins.slots, values, node_offsets, node_ids, nodes, counts)
    if bound is not None:
        bound = jnp.asarray(bound, np.float32)
        bound = jnp.broadcast_to(bound, bound.shape or (_shapes.channels(values),))
    chosen = {"rows": rows, "node_offsets": node_offsets, "node_ids": node_ids}
    run = _on_bins("histogram", bins, {"values": values, "bound": bound, **chosen})
    total_rows = optional_count("total_rows", total_rows)
    return run(shape, _available(dtype), unchecked=unchecked, counts=counts, total_rows=total_rows)


def lookup(
    bins: BinArrays[jax.Array],
    features: ArrayLike,
    rows: ArrayLike | None = None,
    *,
    unchecked: bool = False,
) -> jax.Array:
    """The int32 bin of one feature, or of one each, in the listed rows or in all."""
    bins, rows = _one_shard(bins), _optional(rows)
    run = _on_bins("lookup", bins, {"features": features, "rows": rows})
    return run(bins.shape[:1] if rows is None else rows.shape, np.int32, unchecked=unchecked)


def take(
    bins: BinArrays[jax.Array], rows: ArrayLike, *, stored: int | None = None
) -> BinArrays[jax.Array]:
    """The listed rows, in order and with repeats.

    How many values sparse rows hold depends on the data, so a traced call needs `stored`: the room
    to leave for them. If `row_ptr[-1]` comes out larger, the result is unspecified.
    """
    bins, rows = _one_shard(bins), jnp.asarray(rows)
    _traced.require_row_list(bins, rows)
    if not _xla.is_traced(bins, rows):
        lookup(bins, 0, rows).block_until_ready()  # refuses a bad row
    if bins.row_ptr is None:
        return dataclasses.replace(bins, values=bins.values[rows])

    starts, ends = (bins.row_ptr[at].astype(_JAX.index_dtype()) for at in (rows, rows + 1))
    row_ptr = jnp.pad(jnp.cumsum(ends - starts), (1, 0))
    if not _xla.is_traced(row_ptr):
        needed = int(np.sum(np.asarray(ends - starts), dtype=np.int64))
        stored = needed if stored is None else stored
        _traced.require_room(stored, needed)
    elif stored is None:
        raise ValueError(
            "a traced take from sparse bins needs stored=, the most values it may give"
        )
    if max(len(bins.values), stored) > np.iinfo(row_ptr.dtype).max:
        raise ValueError("take with 2^31 stored values or more needs jax_enable_x64")
    places = jnp.arange(stored, dtype=row_ptr.dtype)
    values = _traced.gather_spans(jnp, starts, row_ptr, places, bins.values)
    return dataclasses.replace(bins, values=values, row_ptr=row_ptr)


def split(
    bins: BinArrays[jax.Array], shards: int, *, stored: int | None = None
) -> BinArrays[jax.Array]:
    """Equal runs of rows, stacked along a new first axis of every array, for shard_map or vmap.

    Sparse shards are padded to the fullest, or to `stored` values so that several hosts can agree.
    """
    bins = _one_shard(bins)
    rows = bins.shape[0]
    if shards < 1 or rows % shards:
        raise ValueError(
            f"{rows} rows do not make {shards} equal shards: repeat a row with take, and skip the "
            "copies with node id -1"
        )
    if bins.row_ptr is not None:
        needed = int(jnp.diff(bins.row_ptr[np.arange(shards + 1) * (rows // shards)]).max())
        stored = needed if stored is None else stored
        _traced.require_room(stored, needed)
    runs = jnp.arange(rows).reshape(shards, rows // shards)
    stack: BinArrays[jax.Array] = jax.vmap(functools.partial(take, bins, stored=stored))(runs)
    return stack
