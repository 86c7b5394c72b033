"""What differs between array libraries: how to read an array, make one, and find the stream.

No library is imported here. Each is in `sys.modules` by the time one of its arrays arrives.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _dtypes
from ._array import Array, copy_to, view_of_numpy
from ._core import View
from ._devices import DEVICES, HOST, device_name

_DLPACK_GPU_TYPES = (2, 13)  # CUDA and managed memory
_DLPACK_DEFAULT_STREAM = 1
_DLPACK_NO_STREAM = -1


def _read_only(name: str, why: str = "is read-only") -> ValueError:
    return ValueError(f"{name} {why}: pass a writable array, such as a NumPy, torch or CuPy copy")


def _view_through_dlpack(array: Any, stream: int | None) -> View:
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # from before DLPack 1.0
        capsule = array.__dlpack__(stream=stream)
    return _core.view_from_capsule(capsule)


class Runtime:
    """Any library with DLPack. Results are `rowbin.Array`."""

    # Whether it may touch or free an array before our work is done, as we cannot join its stream.
    needs_wait = True

    def stream(self, ordinal: int) -> int | None:
        """The stream on which its views are ready, or None if they are on all."""
        return 0

    def view(self, name: str, array: Any) -> View:
        on_gpu = array.__dlpack_device__()[0] in _DLPACK_GPU_TYPES
        return _view_through_dlpack(array, _DLPACK_DEFAULT_STREAM if on_gpu else None)

    def writable_view(self, name: str, array: Any) -> View:
        view = self.view(name, array)
        if view.read_only:
            raise _read_only(name)
        return view

    def view_of_new(self, made: Any) -> View:
        """Of what `empty` or `empty_like` gave, which needs no checks."""
        return RUNTIMES[type(made)].view("out", made)

    def index_dtype(self) -> str:
        return "int64"

    def empty(self, shape: tuple[int, ...], dtype: str, ordinal: int) -> Any:
        return Array(_core.allocate(DEVICES[ordinal].context, _dtypes.CODES[dtype], shape))

    def empty_like(self, array: Any, view: View, dtype: str) -> Any:
        """Laid out as `array` is, if the library can, so that both are walked in one order."""
        return self.empty(view.shape, dtype, view.ordinal)

    def empty_twin(self, array: Any, view: View) -> Any:
        """`empty_like`, of the same dtype."""
        return self.empty_like(array, view, _dtypes.name_in(view, "x"))

    def scalar(self, value: float, ordinal: int) -> Any:
        """A float32 of rank 0 on a GPU."""
        return Array(copy_to(DEVICES[ordinal], view_of_numpy(np.array(value, np.float32))))

    def result(self, made: Any) -> Any:
        """What the user gets for a filled `empty` array."""
        return made


class Rowbin(Runtime):
    needs_wait = False  # freeing our own memory waits for the device

    def stream(self, ordinal: int) -> None:
        return None

    def view(self, name: str, array: Array) -> View:
        return array._view

    def writable_view(self, name: str, array: Any) -> View:
        raise _read_only(name)


class NumPy(Runtime):
    """NumPy, and all that it converts: lists, series, buffers."""

    def view(self, name: str, array: Any) -> View:
        return view_of_numpy(to_numpy(name, array))

    def writable_view(self, name: str, array: Any) -> View:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"{name} is a {type(array).__name__}, but must be a writable array")
        if not (array.dtype.isnative and array.flags.aligned):
            raise _read_only(name, "is unaligned or byte-swapped")
        if array.dtype.hasobject:
            raise _dtypes.unsupported(name, array.dtype)
        return super().writable_view(name, array)

    def empty(self, shape: tuple[int, ...], dtype: str, ordinal: int) -> Any:
        return np.empty(shape, _dtypes.numpy_dtype(dtype))

    def empty_like(self, array: Any, view: View, dtype: str) -> Any:
        if isinstance(array, np.ndarray):
            return np.empty_like(array, _dtypes.numpy_dtype(dtype), subok=False)
        return super().empty_like(array, view, dtype)


def to_numpy(name: str, given: Any) -> NDArray[Any]:
    """An aligned array of a dtype that we take: `given` itself if it is one."""
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise ValueError(f"{name} is not an array: {error}") from None
    if array is not given and "numpy.ma" in sys.modules and _has_mask(given, array.ndim):
        raise _masked(name)
    dtype = array.dtype
    if dtype.kind == "O":
        return _objects_as_numbers(name, array)
    if dtype.kind == "f" and isinstance(given, list | tuple) and _all_unsigned(given):
        return np.array(given, np.uint64)  # NumPy rounds a list with some past 2^63, such as hashes
    if (dtype.kind not in "biuf" or dtype.itemsize > 8) and dtype.name != "bfloat16":
        raise _dtypes.unsupported(name, dtype)
    return (
        array if dtype.isnative and array.flags.aligned else array.astype(dtype.newbyteorder("="))
    )


def _masked(name: str) -> TypeError:
    return TypeError(f"{name} is or holds a masked array: say what the mask means with .filled()")


def _has_mask(given: Any, rank: int) -> bool:
    """Whether it or a row is masked. Single numbers may be, as NumPy turns those into NaN."""
    if rank > 1 and isinstance(given, Sequence) and not isinstance(given, memoryview):
        return any(_has_mask(row, rank - 1) for row in given)
    return isinstance(given, np.ma.MaskedArray)


def _all_unsigned(items: Sequence[Any]) -> bool:
    return len(items) > 0 and all(isinstance(item, int) and item >= 0 for item in items)


def _objects_as_numbers(name: str, array: NDArray[Any]) -> NDArray[Any]:
    """Lists and series with gaps in them arrive as objects. None is NaN."""
    try:
        for item in array.flat:
            if array.ndim == 0 or isinstance(item, str | bytes):
                raise TypeError(f"it holds {item!r:.60}")
            if isinstance(item, np.ndarray) and item.ndim > 0 and np.ma.isMaskedArray(item):
                raise _masked("it")
        numbers = np.array(array.tolist())  # keeps 64-bit integers exact
        return numbers if numbers.dtype.kind in "biu" else array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"{name} must be an array of numbers, but {error}") from None


def _has_memory(tensor: Any) -> bool:
    """DLPack adds a tensor's offset to its storage's address, even if there is no storage."""
    if not (count := tensor.numel()):
        return True
    if tensor.is_contiguous():
        span = count
    else:
        axes = zip(tensor.shape, tensor.stride(), strict=True)
        span = 1 + sum((length - 1) * step for length, step in axes)
    try:
        storage = tensor.untyped_storage()
        room = storage.nbytes() if storage.data_ptr() else 0
    except RuntimeError:  # a wrapper's storage
        return False
    return bool((tensor.storage_offset() + span) * tensor.element_size() <= room)


class Torch(Runtime):
    needs_wait = False

    def __init__(self) -> None:
        self.torch = sys.modules["torch"]
        exchange = getattr(self.torch.Tensor, "__dlpack_c_exchange_api__", None)
        self.exchange = exchange if _core.can_exchange(exchange) else None

    def stream(self, ordinal: int) -> int:
        if self.exchange:
            return _core.exchange_stream(self.exchange, ordinal)
        return int(self.torch.cuda.current_stream(ordinal).cuda_stream)

    def view(self, name: str, array: Any) -> View:
        if array.layout is not self.torch.strided:
            raise TypeError(f"{name} has layout {array.layout}: pass a dense tensor")
        if not (array.is_cuda or array.is_cpu):
            raise ValueError(f"{name} is on {array.device}: copy it to the CPU or a CUDA device")
        if type(array) is not self.torch.Tensor and hasattr(array, "trigger_wait"):
            array = array.wait()  # a functional collective's result, which wraps the real tensor
        if not _has_memory(array):
            raise ValueError(
                f"{name} has no memory behind its elements: its storage was freed or shrunk, or "
                "it only wraps other tensors"
            )
        if array.is_neg():  # a lazy negation, which DLPack would drop
            array = array.resolve_neg()
        if self.exchange:
            return _core.exchange_view(self.exchange, array)
        return _view_through_dlpack(array.detach(), _DLPACK_NO_STREAM if array.is_cuda else None)

    def writable_view(self, name: str, array: Any) -> View:
        if array.requires_grad and self.torch.is_grad_enabled():
            raise _read_only(name, "requires grad")
        if array.is_neg():
            raise _read_only(name, "is a negated view")
        if not array.is_inference():  # lets autograd notice that a saved tensor has changed
            self.torch.autograd.graph.increment_version(array)
        return self.view(name, array)

    def view_of_new(self, made: Any) -> View:
        if self.exchange and type(made) is self.torch.Tensor:
            return _core.exchange_view(self.exchange, made)
        return self.view("out", made)

    def empty(self, shape: tuple[int, ...], dtype: str, ordinal: int) -> Any:
        torch = self.torch  # which reads `size` twice as fast by name
        return torch.empty(size=shape, dtype=getattr(torch, dtype), device=device_name(ordinal))

    def empty_like(self, array: Any, view: View, dtype: str) -> Any:
        return self.torch.empty_like(array, dtype=getattr(self.torch, dtype))

    def empty_twin(self, array: Any, view: View) -> Any:
        return self.torch.empty_like(array)

    def scalar(self, value: float, ordinal: int) -> Any:
        return self.empty((), "float32", ordinal).fill_(value)


class CuPy(Runtime):
    needs_wait = False

    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    def stream(self, ordinal: int) -> int:
        return int(self.cupy.cuda.get_current_stream(ordinal).ptr)

    def view(self, name: str, array: Any) -> View:
        view = _view_through_dlpack(array, _DLPACK_NO_STREAM)
        if min(array.strides, default=0) >= 0:
            return view
        # CuPy exports a negative stride as a huge positive one.
        strides = tuple(step // array.itemsize for step in array.strides)
        return view.recast(view.dtype, view.shape, strides)

    def empty(self, shape: tuple[int, ...], dtype: str, ordinal: int) -> Any:
        with self.cupy.cuda.Device(ordinal):
            return self.cupy.empty(shape, _dtypes.numpy_dtype(dtype))

    def empty_like(self, array: Any, view: View, dtype: str) -> Any:
        with array.device:
            return self.cupy.empty_like(array, _dtypes.numpy_dtype(dtype))

    def scalar(self, value: float, ordinal: int) -> Any:
        with self.cupy.cuda.Device(ordinal):
            return self.cupy.full((), value, np.float32)


class Jax(Runtime):
    def __init__(self) -> None:
        self.jax = sys.modules["jax"]

    def view(self, name: str, array: Any) -> View:
        if isinstance(array, self.jax.core.Tracer):
            raise TypeError(f"{name} is being traced: under jit, vmap or grad use rowbin.jax")
        return super().view(name, array)

    def writable_view(self, name: str, array: Any) -> View:
        raise _read_only(name, "is a JAX array, which is read-only")

    def index_dtype(self) -> str:
        return str(self.jax.dtypes.canonicalize_dtype(np.int64))

    def require_kept(self, dtype: str) -> None:
        kept = self.jax.dtypes.canonicalize_dtype(_dtypes.numpy_dtype(dtype))
        if kept.name != dtype:
            raise TypeError(
                f"JAX would narrow this {dtype} result: turn on jax_enable_x64, or ask for "
                f"dtype={kept.name!r}"
            )

    def empty(self, shape: tuple[int, ...], dtype: str, ordinal: int) -> Any:
        self.require_kept(dtype)
        return super().empty(shape, dtype, ordinal)

    def result(self, made: Any) -> Any:
        return self.jax.numpy.from_dlpack(made)


ROWBIN, NUMPY = Rowbin(), NumPy()

_BY_LIBRARY: dict[str, type[Runtime]] = {
    "cupy": CuPy,
    "jax": Jax,
    "jaxlib": Jax,
    "numpy": NumPy,
    "pandas": NumPy,  # these three have gaps, which DLPack cannot tell of
    "polars": NumPy,
    "pyarrow": NumPy,
    "torch": Torch,
}


def libraries_of(kind: type) -> list[str]:
    """The packages that define a class and its bases."""
    return [str(base.__module__).partition(".")[0] for base in kind.__mro__]


class _FoundOnDemand(dict[type, Runtime]):
    def __missing__(self, kind: type) -> Runtime:
        known = [_BY_LIBRARY[name] for name in libraries_of(kind) if name in _BY_LIBRARY]
        if known and (known[0] is Jax or hasattr(kind, "__dlpack__")):
            return self.setdefault(kind, known[0]())
        return self.setdefault(kind, Runtime() if hasattr(kind, "__dlpack__") else NUMPY)


RUNTIMES = _FoundOnDemand({Array: ROWBIN})


def wait_for(runtime: Runtime, ordinal: int) -> None:
    """Waits for the work on a runtime's current stream."""
    if ordinal != HOST and (stream := runtime.stream(ordinal)) is not None:
        _core.synchronize(DEVICES[ordinal].context, stream)


def wait_for_current_streams(ordinal: int) -> None:
    """Of every runtime that has one, whether or not a call was given its arrays."""
    if ordinal == HOST:
        return
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and torch.cuda.is_initialized():
        wait_for(RUNTIMES[torch.Tensor], ordinal)
    if cupy:
        wait_for(RUNTIMES[cupy.ndarray], ordinal)


def runtime_without_arrays(ordinal: int) -> Runtime:
    """For a call that was given nothing but numbers and lists."""
    return NUMPY if ordinal == HOST else ROWBIN
