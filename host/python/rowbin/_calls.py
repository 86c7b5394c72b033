"""From the user's arrays to the device, stream and views of one call."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from . import _core, _dtypes
from ._arguments import integer
from ._array import Array, copy_to, to_host, view_of_numpy
from ._core import View
from ._devices import DEVICES, HOST, Device, Handle, PerDevice, resolve
from ._runtimes import RUNTIMES, Runtime, runtime_without_arrays, to_numpy

_NO_ARRAYS = (type(None), int, float, list, tuple, range, np.generic)


def is_array(given: Any) -> bool:
    """False for None, and for numbers and lists, which belong to no runtime or device."""
    return not isinstance(given, _NO_ARRAYS)


class _RuntimeOf(dict[type, Runtime | None]):
    """None for what is no array. It is quicker than `is_array`."""

    def __missing__(self, kind: type) -> Runtime | None:
        return self.setdefault(kind, None if issubclass(kind, _NO_ARRAYS) else RUNTIMES[kind])


_RUNTIME_OF = _RuntimeOf()


def indices(name: str, given: Any) -> Any:
    """`given`, except that an empty list is of integers."""
    if given is None or is_array(given):
        return given
    array = to_numpy(name, given)
    return array if array.size else array.astype(np.int64)


def narrowed(name: str, array: NDArray[Any], dtype: str = "int32") -> NDArray[Any]:
    """A copy of integers, with none changed."""
    if array.dtype.kind not in "iu":
        raise TypeError(f"{name} is {array.dtype}, but must hold integers")
    copy = array.astype(dtype)
    if (lost := array[copy != array]).size:
        raise ValueError(f"{name} has {lost[0]}, which does not fit {dtype}")
    return copy


class _Call:
    """Work goes on the stream of the first array that has one. Other streams are waited for."""

    device: Device
    _stream: int | None = None
    _must_wait = False

    @property
    def stream(self) -> int:
        return self._stream or 0

    def _order_after(self, runtime: Runtime, view: View) -> View:
        if view.ordinal == HOST or view.ordinal != self.device.ordinal:
            return view
        stream = runtime.stream(view.ordinal)
        self._must_wait |= runtime.needs_wait
        if self._stream is None:
            self._stream = stream
        elif stream is not None and stream != self._stream:
            _core.synchronize(self.device.context, stream)
            self._must_wait = True
        return view


class Ingest(_Call):
    """A call that takes arrays from anywhere and is complete on return."""

    def __init__(self, device: object, /, **arrays: Any) -> None:
        """`device` is a Device or a `device=` argument."""
        given = {
            name: (runtime := RUNTIMES[type(array)], runtime.view(name, array))
            for name, array in arrays.items()
            if array is not None
        }
        if not isinstance(device, Device):
            gpus = (view.ordinal for _, view in given.values() if view.ordinal != HOST)
            device = resolve(device, next(gpus, HOST))
        self.device = device
        self.views = tuple(self._bring(*given[name]) if name in given else None for name in arrays)

    def _bring(self, runtime: Runtime, view: View) -> View:
        if view.ordinal in (HOST, self.device.ordinal):
            return self._order_after(runtime, view)
        return to_host(view, runtime.stream(view.ordinal) or 0)


class Compute(_Call):
    """The eager `Call`, which enqueues work on one device."""

    _own: tuple[int, ...] = ()  # the results that we made in our own memory
    is_eager: ClassVar[bool] = True
    integer = staticmethod(integer)

    def __init__(
        self, lead: Any, bins: Any = None, *, unchecked: bool, batches: bool = False
    ) -> None:
        self.device = DEVICES[HOST] if bins is None else bins._device
        self._lead, self._bins, self._unchecked = lead, bins, unchecked
        self._runtime = _RUNTIME_OF[type(lead)] or runtime_without_arrays(self.device.ordinal)
        self._results: list[Any] = []

    @property
    def index_dtype(self) -> str:
        return self._runtime.index_dtype()

    @staticmethod
    def is_array(given: Any) -> bool:
        return is_array(given)

    def _join(self, runtime: Runtime, given: Any, view: View) -> View:
        ordinal = view.ordinal
        if given is self._lead and ordinal != self.device.ordinal:
            if self._bins is None:
                self.device = DEVICES[ordinal]
            else:  # the plugin will refuse it, and should not blame a result made beside it
                self._runtime = runtime_without_arrays(self.device.ordinal)
        return self._order_after(runtime, view)

    def input(self, name: str, given: Any) -> View:
        """Numbers and lists are copied to the device; arrays must be there already."""
        if (runtime := _RUNTIME_OF[type(given)]) is None:
            return self._upload(to_numpy(name, given))
        view = runtime.view(name, given)
        if view.ordinal == HOST == self.device.ordinal:
            return view
        return self._join(runtime, given, view)

    def indices(self, name: str, given: Any) -> View | None:
        if given is None:
            return None
        return self.input(name, given) if is_array(given) else self._upload(indices(name, given))

    def int32s(self, name: str, given: Any) -> View:
        if not is_array(given):
            return self._upload(narrowed(name, indices(name, given)))
        is_wide = type(given) is np.ndarray and given.dtype != np.int32
        return self.input(name, narrowed(name, given) if is_wide else given)

    def floats(self, name: str, given: Any) -> View:
        if is_array(given):
            return self.input(name, given)
        with np.errstate(over="ignore"):  # the plugin refuses the infinity
            array = to_numpy(name, given).astype(np.float32)
        if array.ndim == 0 and self.device.ordinal != HOST:  # a runtime can, without waiting
            return self.input(name, self._runtime.scalar(float(array), self.device.ordinal))
        return self._upload(array)

    def each(self, name: str, given: Any, count: int) -> View | None:
        if given is None:
            return None
        view = self.floats(name, given)
        return view if view.shape else view.recast(view.dtype, (count,), (0,))

    def _upload(self, array: Any) -> View:
        view = view_of_numpy(array)
        return view if self.device.ordinal == HOST else copy_to(self.device, view)

    def output(
        self, shape: Sequence[int], default: Any, dtype: Any = None, out: Any = None
    ) -> View:
        if out is not None:
            return self._given_output(out, dtype)
        name = default if dtype is None else _dtypes.name_of(dtype)
        return self._new_output(self._runtime.empty(tuple(shape), name, self.device.ordinal))

    def output_like(self, lead: View, dtype: Any = None, out: Any = None) -> View:
        if out is not None:
            return self._given_output(out, dtype)
        if dtype is None:
            return self._new_output(self._runtime.empty_twin(self._lead, lead))
        return self._new_output(self._runtime.empty_like(self._lead, lead, _dtypes.name_of(dtype)))

    def _new_output(self, made: Any) -> View:
        self._results.append(made)
        if type(made) is Array:  # which must be ready on every stream, and may need converting
            self._must_wait = True
            self._own += (len(self._results) - 1,)
        return self._runtime.view_of_new(made)

    def _given_output(self, out: Any, dtype: Any) -> View:
        view = self.updated("out", out)
        if dtype is not None and _dtypes.name_of(dtype) != _dtypes.name_in(view, "out"):
            raise TypeError(f"dtype is {dtype}, but out is {_dtypes.name_in(view)}")
        self._results.append(out)
        return view

    def updated(self, name: str, given: Any) -> View:
        runtime = RUNTIMES[type(given)]
        return self._join(runtime, given, runtime.writable_view(name, given))

    def handle(self, native: PerDevice) -> Handle:
        return native.on(self.device)

    def run(self, operation: str, /, **fields: Any) -> Any:
        fields["unchecked"] = self._unchecked
        bins = None
        if self._bins is not None:
            bins = self._bins._handle
            for runtime, view in self._bins._lenders:
                self._order_after(runtime, view)
        context, stream = self.device.context, self._stream or 0
        _core.run(operation, context, stream, bins, fields)
        if self._must_wait and self.device.ordinal != HOST:
            _core.synchronize(context, stream)
        results = self._results
        for at in self._own:
            results[at] = self._runtime.result(results[at])
        return results[0] if len(results) == 1 else tuple(results)
