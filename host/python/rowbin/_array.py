"""`rowbin.Array`, and moving views between the host and a GPU."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core, _dtypes
from ._core import View
from ._devices import DEVICES, HOST, Device, device_name

_DLPACK_HOST = (1, 0)
_DLPACK_CUDA = 2


class Array:
    """A read-only array in rowbin's memory, which it keeps alive.

    Any runtime takes it with no copy through its `from_dlpack`. Its contents are complete, so it
    is ready on every stream.
    """

    __slots__ = ("_view",)

    def __init__(self, view: View) -> None:
        self._view = view

    @property
    def shape(self) -> tuple[int, ...]:
        return self._view.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * _item_bytes(self._view)

    @property
    def dtype(self) -> np.dtype[Any]:
        return _dtypes.numpy_dtype(_dtypes.name_in(self._view))

    @property
    def device(self) -> str:
        """`"cpu"` or `"cuda:N"`."""
        return device_name(self._view.ordinal)

    def numpy(self) -> NDArray[Any]:
        """Read-only: the same memory if it is the host's, else a copy."""
        return as_numpy(to_host(self._view))

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def __int__(self) -> int:
        return int(self.numpy())

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of rank 0 has no length")
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False and self._view.ordinal != HOST:
            raise ValueError(f"an array on {self.device} cannot reach NumPy without a copy")
        return np.array(self.numpy(), dtype=dtype, copy=copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_HOST if self._view.ordinal == HOST else (_DLPACK_CUDA, self._view.ordinal)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        view = self._view
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if tuple(dl_device) != _DLPACK_HOST or copy is False:
                raise BufferError(f"an array on {self.device} cannot be lent to {dl_device}")
            view = to_host(view)
        elif copy:
            view = copy_to(DEVICES[view.ordinal], view)
        versioned = max_version is not None and max_version[0] >= 1
        return view.to_capsule(versioned, view is not self._view)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.numpy(), self._view.ordinal)

    def __repr__(self) -> str:
        dtype = _dtypes.name_in(self._view)
        return f"rowbin.Array(shape={self.shape}, dtype={dtype}, device={self.device!r})"


def _unpickle(array: NDArray[Any], ordinal: int) -> Array:
    return Array(copy_to(DEVICES[ordinal], view_of_numpy(array)))


def _item_bytes(view: View) -> int:
    return view.dtype[1] // 8


def retyped(view: View, dtype: str) -> View:
    return view.recast(_dtypes.CODES[dtype], view.shape, view.strides)


def rows_of(view: View, first: int, end: int) -> View:
    offset = first * view.strides[0] * _item_bytes(view)
    return view.recast(view.dtype, (end - first, *view.shape[1:]), view.strides, offset)


def as_numpy(view: View) -> NDArray[Any]:
    """A host view's memory."""
    name = _dtypes.name_in(view)
    if name == "bfloat16":  # which NumPy's DLPack does not know
        return as_numpy(retyped(view, "uint16")).view(_dtypes.numpy_dtype(name))
    return np.from_dlpack(Array(view))


def view_of_numpy(array: NDArray[Any]) -> View:
    if array.dtype.kind == "V":
        return retyped(view_of_numpy(array.view(np.uint16)), "bfloat16")
    return _core.view_from_capsule(array.__dlpack__(max_version=(1, 0)))


def copy_to(device: Device, view: View, stream: int = 0) -> View:
    """A copy with the same strides, made after the stream's work, of all that `view` spans."""
    reaches = [(length - 1) * step for length, step in zip(view.shape, view.strides, strict=True)]
    before, span = -sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + 1
    if 0 in view.shape:
        before = span = 0
    block = _core.allocate(device.context, view.dtype, (span,))
    mover = device if view.ordinal == HOST else DEVICES[view.ordinal]
    item = _item_bytes(view)
    _core.copy(mover.context, block.address, view.address - before * item, span * item, stream)
    return block.recast(view.dtype, view.shape, view.strides, before * item)


def to_host(view: View, stream: int = 0) -> View:
    return view if view.ordinal == HOST else copy_to(DEVICES[HOST], view, stream)
