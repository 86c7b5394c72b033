"""rowbin's operations for JAX, as XLA custom calls that work under jit, vmap and shard_map.

Arguments mean what they do in `rowbin`. A traced call runs unchecked.
"""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from . import _traced
from ._bins import Bins
from ._grower import Grower
from ._is_max import Axis
from ._traced import BinArrays
from ._xla import JAX, XlaCall, one_shard

_OPERATIONS = _traced.operations_through(XlaCall)
globals().update(_OPERATIONS)
__all__ = ["BinArrays", "from_bins", "split"]
__all__ += _OPERATIONS

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Any]: ...


jax.tree_util.register_dataclass(
    BinArrays,
    data_fields=["values", "row_ptr", "feature_offsets", "omitted_bins"],
    meta_fields=["slots", "max_bins"],
)

jax.tree_util.register_static(Grower)

_with_gradient_of = jax.custom_jvp(lambda x, mask: mask)
_with_gradient_of.defjvps(lambda tangent, mask, *_: tangent.astype(mask.dtype), None)


def is_max(
    x: ArrayLike, axis: Axis = None, *, straight_through: bool = False, **options: Any
) -> jax.Array:
    """`rowbin.is_max`, with its `offsets`, `dtype` and `unchecked`.

    Its gradient is zero, or with `straight_through` that of `x` itself.
    """
    x = jnp.asarray(x)
    mask: jax.Array = _OPERATIONS["is_max"](x, axis, **options)
    if not straight_through:
        return mask
    if not all(jnp.issubdtype(array.dtype, jnp.floating) for array in (x, mask)):
        raise TypeError(
            f"straight_through needs floats, but x is {x.dtype} and the mask {mask.dtype}"
        )
    return _with_gradient_of(x, mask)


def from_bins(bins: Bins) -> BinArrays[jax.Array]:
    """The bins' own memory as a pytree of JAX arrays. Do not donate them."""
    if bins.row_ptr_bits == 64 and bins.values.shape[0] >= 2**32 and JAX.index_dtype() != "int64":
        raise ValueError("bins with 2^32 stored values or more need jax_enable_x64")
    return _traced.arrays_of(bins, jnp.from_dlpack)


def take(bins: BinArrays[jax.Array], rows: ArrayLike, **options: Any) -> BinArrays[jax.Array]:
    """The listed rows, in order and with repeats. A traced take from sparse bins needs `stored`."""
    taken: BinArrays[jax.Array] = _OPERATIONS["take"](bins, rows, **options)
    jax.block_until_ready(taken)  # an eager call refuses a bad row here
    return taken


def split(
    bins: BinArrays[jax.Array], shards: int, *, stored: int | None = None
) -> BinArrays[jax.Array]:
    """Equal runs of rows, stacked along a new first axis of every array, for shard_map or vmap.

    Sparse shards are padded to the fullest, or to `stored` values so that several hosts can agree.
    """
    bins = one_shard(bins)
    rows = bins.shape[0]
    if shards < 1 or rows % shards:
        raise ValueError(
            f"{rows} rows do not make {shards} equal shards: repeat a row with take, and skip the "
            "copies with node id -1"
        )
    if bins.row_ptr is not None:
        needed = int(jnp.diff(bins.row_ptr[np.arange(shards + 1) * (rows // shards)]).max())
        stored = _traced.room_for(needed, stored)
    runs = jnp.arange(rows).reshape(shards, rows // shards)
    stack: BinArrays[jax.Array] = jax.vmap(functools.partial(take, bins, stored=stored))(runs)
    return stack
