"""rowbin's operations as PyTorch operators, for torch.compile and CUDA graphs.

Arguments mean what they do in `rowbin`. A call that is being compiled or captured runs unchecked.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import torch
from torch import Tensor

from . import _core, _torch_operators, _traced  # noqa: F401 (defines the operators)
from ._bins import Bins
from ._devices import DEVICES, HOST, device_name
from ._is_max import Axis
from ._torch_call import OPERATIONS as _OPERATIONS
from ._traced import BinArrays

globals().update(_OPERATIONS)
__all__ = ["BinArrays", "from_bins", "use_caching_allocator"]
__all__ += _OPERATIONS

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Any]: ...


class _StraightThrough(torch.autograd.Function):  # type: ignore[misc]
    """Adding `x - x.detach()` to the mask would turn an infinite logit into NaN."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor, axis: Axis, offsets: Any, dtype: torch.dtype, unchecked: bool) -> Any:
        return _OPERATIONS["is_max"](x, axis, offsets=offsets, dtype=dtype, unchecked=unchecked)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        """Has nothing to save, but torch.func insists on it."""

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return gradient, None, None, None, None


def is_max(
    x: Tensor,
    axis: Axis = None,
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
    run = _StraightThrough.apply if straight_through else _StraightThrough.forward
    return cast(Tensor, run(x, axis, offsets, dtype, unchecked))


def from_bins(bins: Bins) -> BinArrays[Tensor]:
    """The bins' own memory as tensors. Torch cannot mark them read-only: do not write to them."""
    return _traced.arrays_of(bins, torch.from_dlpack)


def use_caching_allocator() -> None:
    """Takes all of rowbin's GPU memory from torch's allocator. Call it before rowbin uses a GPU.

    It does nothing where torch has no GPU.
    """
    if DEVICES.gpu_lender is not None or not torch.cuda.is_available():
        return
    if (opened := max(DEVICES, default=HOST)) != HOST:
        raise _core.StateError(
            f"rowbin already uses {device_name(opened)}: call use_caching_allocator() before that"
        )
    table = getattr(Tensor, "__dlpack_c_exchange_api__", None)
    if not _core.can_exchange(table):
        raise _core.StateError(
            f"torch {torch.__version__} does not lend its allocator through DLPack: 2.10 does"
        )
    torch.cuda.init()
    DEVICES.gpu_lender = table
