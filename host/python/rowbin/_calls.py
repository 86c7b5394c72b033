"""From the user's arrays to the device, stream and views of one call."""

from typing import Any

import numpy as np

from . import _core, _dtypes
from ._array import Array, copy_to, to_host, view_of_numpy
from ._core import View
from ._devices import DEVICES, HOST, Device, resolve
from ._runtimes import RUNTIMES, Runtime, runtime_without_arrays, to_numpy

_LITERALS = (int, float, list, tuple, range, np.generic)


def is_array(given: Any) -> bool:
    """False for None, and for numbers and lists, which belong to no runtime or device."""
    return given is not None and not isinstance(given, _LITERALS)


def indices(name: str, given: Any) -> Any:
    """`given`, except that an empty list is of integers."""
    if given is None or is_array(given):
        return given
    array = to_numpy(name, given)
    return array if array.size else array.astype(np.int64)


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
    """A call that enqueues work on one device. Its result is of its leading array's kind."""

    def __init__(self, lead: Any, device: Device | None = None, *, unchecked: bool) -> None:
        """Without `device` it runs where `lead` is, which must then be its first input."""
        self.flags = _core.UNCHECKED if unchecked else 0
        self.device = device or DEVICES[HOST]
        self._follows_lead = device is None
        self._lead = lead
        self._runtime = (
            RUNTIMES[type(lead)] if is_array(lead) else runtime_without_arrays(self.device.ordinal)
        )
        self._made: Any = None

    @property
    def index_dtype(self) -> str:
        return self._runtime.index_dtype()

    def _join(self, runtime: Runtime, given: Any, view: View) -> View:
        if given is self._lead and view.ordinal != self.device.ordinal:
            if self._follows_lead:
                self.device = DEVICES[view.ordinal]
            else:  # the plugin will refuse it, and should not blame a result made beside it
                self._runtime = runtime_without_arrays(self.device.ordinal)
        return self._order_after(runtime, view)

    def input(self, name: str, given: Any) -> View:
        """Numbers and lists are copied to the device; arrays must be there already."""
        if is_array(given):
            runtime = RUNTIMES[type(given)]
            return self._join(runtime, given, runtime.view(name, given))
        return self._upload(to_numpy(name, given))

    def indices(self, name: str, given: Any) -> View | None:
        """An optional input of integers."""
        if given is None:
            return None
        return self.input(name, given) if is_array(given) else self._upload(indices(name, given))

    def floats(self, name: str, given: Any) -> View:
        """An input where numbers and lists stand for float32."""
        if is_array(given):
            return self.input(name, given)
        with np.errstate(over="ignore"):  # the plugin refuses the infinity
            array = to_numpy(name, given).astype(np.float32)
        if (
            array.ndim == 0 and self.device.ordinal != HOST
        ):  # which a runtime can do without waiting
            return self.input(name, self._runtime.scalar(float(array), self.device.ordinal))
        return self._upload(array)

    def _upload(self, array: Any) -> View:
        view = view_of_numpy(array)
        return view if self.device.ordinal == HOST else copy_to(self.device, view)

    def output(self, out: Any, dtype: Any, default: str, like: tuple[int, ...] | View) -> View:
        """The user's `out`, or else a new array: of a shape, or laid out as the lead's view."""
        if out is not None:
            return self.given_output(out, dtype)
        name = default if dtype is None else _dtypes.name_of(dtype)
        if isinstance(like, View):
            self._made = self._runtime.empty_like(self._lead, like, name)
        else:
            self._made = self._runtime.empty(like, name, self.device.ordinal)
        self._must_wait |= isinstance(self._made, Array)  # which must be ready on every stream
        return RUNTIMES[type(self._made)].view("out", self._made)

    def given_output(self, out: Any, dtype: Any = None) -> View:
        runtime = RUNTIMES[type(out)]
        view = runtime.writable_view("out", out)
        if dtype is not None and _dtypes.name_of(dtype) != _dtypes.name_in(view, "out"):
            raise TypeError(f"dtype is {dtype}, but out is {_dtypes.name_in(view)}")
        return self._join(runtime, out, view)

    def finish(self, out: Any) -> Any:
        """The result, once the work is enqueued."""
        if self._must_wait and self.device.ordinal != HOST:
            _core.synchronize(self.device.context, self.stream)
        return self._runtime.result(self._made) if out is None else out
