"""Custom calls from JAX into librowbin_xla.so. host/xla/call.h describes their form."""

import ctypes
import functools
import importlib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from . import _devices

ffi = importlib.import_module("jax.ffi" if jax.__version_info__ >= (0, 5) else "jax.extend.ffi")

OPERATIONS = ("is_max", "histogram_bound", "histogram", "lookup")


def _serve(platform: str, devices: Sequence[str]) -> None:
    library = ctypes.CDLL(str(_devices.LIBRARY_DIR / "librowbin_xla.so"))
    attach = library.rowbin_xla_attach
    attach.argtypes = [ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p]
    attach.restype = ctypes.c_bool
    for device in map(_devices.resolve, devices):
        if not attach(device.ordinal, device.table_address, device.context_address):
            raise RuntimeError(f"{device.name} is past the last GPU that the handlers can serve")
    handler = ffi.pycapsule(library[f"rowbin_xla_{platform.lower()}"])
    for operation in OPERATIONS:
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


def is_traced(*arrays: object) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(arrays))


def _result_type(operands: Sequence[jax.Array], shape: Sequence[int], dtype: DTypeLike) -> Any:
    if not is_traced(operands):
        return jax.ShapeDtypeStruct(shape, dtype)
    # Under shard_map a result must vary over every mesh axis that an operand does, or a forgotten
    # psum would pass for a total. zeros_like hands that on, and is compiled away.
    varying = sum(jnp.zeros_like(operand, np.int32, ()) for operand in operands)
    return jnp.zeros_like(varying, dtype, shape)


def call(
    operation: str,
    operands: Mapping[str, Any],
    result: str,
    shape: Sequence[int],
    dtype: DTypeLike,
    *,
    unchecked: bool,
    batches: bool = False,
    **attributes: Any,
) -> jax.Array:
    """Runs an operation on the operands that are not None. The result has no gradient.

    `batches` says that the operation takes leading axes, so that vmap needs no loop.
    """
    _register()
    arrays = {name: jnp.asarray(array) for name, array in operands.items() if array is not None}
    inputs = [jax.lax.stop_gradient(array) for array in arrays.values()]
    attributes |= {name: position for position, name in enumerate([*arrays, result])}
    attributes["unchecked"] = unchecked or is_traced(inputs)
    run = ffi.ffi_call(
        f"rowbin_{operation}",
        _result_type(inputs, shape, dtype),
        vmap_method="broadcast_all" if batches else "sequential",
    )
    typed = {
        name: value if isinstance(value, np.ndarray) else np.int64(value)
        for name, value in attributes.items()
    }
    output: jax.Array = run(*inputs, operation=operation, **typed)
    return output
