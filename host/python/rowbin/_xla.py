"""Custom calls from JAX into librowbin_xla.so. host/xla/call.h describes their form."""

import ctypes
import functools
import importlib
import warnings
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from . import _core, _devices, _dtypes
from ._array import Array
from ._calls import is_array
from ._runtimes import RUNTIMES, CuPy, Jax, Torch, wait_for
from ._traced import FIELDS, BinArrays, Result, TracedCall, require_arrays

ffi = importlib.import_module("jax.ffi" if jax.__version_info__ >= (0, 5) else "jax.extend.ffi")

JAX = Jax()
_SERVED: list[_devices.Device] = []

_ATTRIBUTES: dict[str, Any] = {
    "flag": lambda flag: np.int64(bool(flag)),
    "integer": np.int64,
    "handle": np.int64,
    "float": np.float64,
    "integers": functools.partial(np.array, dtype=np.int32),
    "floats": functools.partial(np.array, dtype=np.float64),
}


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(_devices.LIBRARY_DIR / "librowbin_xla.so"))
    attach, lend = library.rowbin_xla_attach, library.rowbin_xla_lend
    attach.argtypes = [ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p]
    lend.argtypes = [ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p]
    attach.restype = lend.restype = ctypes.c_bool
    return library


def _serve(platform: str, devices: Sequence[str]) -> None:
    attach = _library().rowbin_xla_attach
    for device in map(_devices.resolve, devices):
        if not attach(device.ordinal, device.table_address, device.context_address):
            raise RuntimeError(f"{device.name} is past the last GPU that the handlers can serve")
        _SERVED.append(device)
    handler = ffi.pycapsule(_library()[f"rowbin_xla_{platform.lower()}"])
    for operation in FIELDS:
        ffi.register_ffi_target(f"rowbin_{operation}", handler, platform=platform)


@functools.cache
def _register() -> None:
    """Waits for the first call, since jax.distributed must start before JAX's devices do."""
    gpus = [f"cuda:{gpu.local_hardware_id}" for gpu in jax.local_devices() if gpu.platform == "gpu"]
    _serve("cpu", ["cpu"])
    if gpus:
        try:
            _serve("CUDA", gpus)
        except RuntimeError as error:  # XLA will only say that it has no handler
            warnings.warn(f"rowbin.jax works on the CPU alone: {error}", stacklevel=2)


@functools.cache
def _lend(native: _devices.PerDevice) -> None:
    """To every device, and for good: nothing says where a program runs, or when it is dropped."""
    _register()
    for device in _SERVED:
        address = _core.grower_address(native.on(device))
        if not _library().rowbin_xla_lend(native.key, device.context_address, address):
            raise MemoryError


def _is_traced(arrays: Sequence[jax.Array]) -> bool:
    return any(isinstance(array, jax.core.Tracer) for array in arrays)


def _ready(name: str, given: Any) -> Any:
    """JAX takes torch's and CuPy's arrays with no regard for their streams."""
    if isinstance(runtime := RUNTIMES[type(given)], Torch | CuPy):
        view = runtime.view(name, given)
        wait_for(runtime, view.ordinal)
        if isinstance(runtime, CuPy):  # JAX refuses one whose stream is not its own
            return jnp.from_dlpack(Array(view))
    return given


def _result_type(operands: Sequence[jax.Array], result: Result) -> Any:
    shape = operands[0].shape if result.shape is None else tuple(result.shape)
    if not _is_traced(operands):
        return jax.ShapeDtypeStruct(shape, result.dtype)
    # Under shard_map a result must vary over every mesh axis that an operand does, or a forgotten
    # psum would pass for a total. zeros_like hands that on, and is compiled away.
    varying = sum(jnp.zeros_like(operand, np.int32, ()) for operand in operands)
    return jnp.zeros_like(varying, result.dtype, shape)


def one_shard(bins: BinArrays[jax.Array]) -> BinArrays[jax.Array]:
    """Drops the leading axis of length 1 that shard_map leaves on what `split` stacked."""
    require_arrays(bins, XlaCall.module)
    if bins.omitted_bins.ndim == 1:
        return bins
    if len(bins.omitted_bins) != 1:
        raise ValueError(
            f"bins is a stack of {len(bins.omitted_bins)} shards: map over them, with vmap or "
            "with shard_map and as many devices"
        )
    shard: BinArrays[jax.Array] = jax.tree.map(lambda array: array[0], bins)
    return shard


class XlaCall(TracedCall):
    """Its results have no gradient."""

    module = "rowbin.jax"
    is_array = staticmethod(is_array)

    def __init__(self, lead: Any, bins: Any = None, **options: bool) -> None:
        super().__init__(lead, None if bins is None else one_shard(bins), **options)
        self.index_dtype = JAX.index_dtype()

    def input(self, name: str, given: Any) -> jax.Array:
        return jnp.asarray(_ready(name, given))

    def each(self, name: str, given: Any, count: int) -> jax.Array | None:
        if given is None:
            return None
        array = jnp.asarray(_ready(name, given), np.float32)
        return jnp.broadcast_to(array, array.shape or (count,))

    def output(self, shape: Any, default: Any, dtype: Any = None, out: Any = None) -> Any:
        if dtype is not None or isinstance(default, str):  # else it is an input's
            name = _dtypes.name_of(default if dtype is None else dtype)
            JAX.require_kept(name)
            default = _dtypes.numpy_dtype(name)
        return super().output(shape, default, None, out)

    def handle(self, native: _devices.PerDevice) -> int:
        _lend(native)
        return native.key

    def last_of(self, vector: jax.Array) -> int | None:
        return None if _is_traced([vector]) else int(vector[-1])

    def enqueue(self, operation: str, fields: dict[str, Any]) -> Sequence[jax.Array]:
        _register()
        arrays: list[Any] = []
        results: dict[str, Result] = {}
        attributes = {}
        for name, value in fields.items():
            kind = FIELDS[operation][name]
            if kind == "result":
                results[name] = value
            elif kind == "array":
                attributes[name] = np.int64(len(arrays))
                arrays.append(_ready(name, value))
            elif kind == "arrays":
                attributes[name] = _ATTRIBUTES["integers"]([len(arrays), len(value)])
                arrays += value
            elif np.size(value):  # an empty list is the default
                attributes[name] = _ATTRIBUTES[kind](value)
        attributes |= {name: np.int64(at) for at, name in enumerate(results, len(arrays))}
        operands = [jax.lax.stop_gradient(jnp.asarray(array)) for array in arrays]
        if _is_traced(operands):
            attributes["unchecked"] = np.int64(True)
        run = ffi.ffi_call(
            f"rowbin_{operation}",
            [_result_type(operands, result) for result in results.values()],
            vmap_method="broadcast_all" if self.batches else "sequential",
        )
        made: Sequence[jax.Array] = run(*operands, operation=operation, **attributes)
        return made
