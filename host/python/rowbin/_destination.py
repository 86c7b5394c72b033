"""Arrays that Python arranges on the host, from and to any runtime and device."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._array import as_numpy, view_of_numpy
from ._calls import Ingest
from ._devices import DEVICES, HOST
from ._runtimes import RUNTIMES, Runtime


def on_host(name: str, given: Any) -> NDArray[Any]:
    """Its own memory if that is the host's, else a copy."""
    (view,) = Ingest(DEVICES[HOST], **{name: given}).views
    if view is None:
        raise TypeError(f"{name} is None, but must be an array")
    return as_numpy(view)


class Destination(NamedTuple):
    """The kind of array that a result is, and its device."""

    runtime: Runtime
    ordinal: int

    @classmethod
    def of(cls, name: str, given: Any) -> Self:
        runtime = RUNTIMES[type(given)]
        return cls(runtime, runtime.view(name, given).ordinal)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        require_wide(self.runtime.index_dtype(), dtype)
        return self.runtime.empty(shape, dtype, self.ordinal)

    def receive(self, array: NDArray[Any]) -> Any:
        """A copy, which is complete on return."""
        made, compact = self.empty(array.shape, array.dtype.name), np.ascontiguousarray(array)
        to, source = self.runtime.view_of_new(made), view_of_numpy(compact)
        stream = None if self.ordinal == HOST else self.runtime.stream(self.ordinal)
        context = DEVICES[self.ordinal].context
        _core.copy(context, to.address, source.address, array.nbytes, stream or 0)
        return self.runtime.result(made)


def require_wide(index_dtype: str, dtype: str = "float64") -> None:
    """Only JAX has narrow indices, and then no float64 either."""
    if dtype.endswith("64") and index_dtype != "int64":
        raise TypeError(
            "splits, trees and scores are float64, which JAX would narrow: turn on x64 with "
            'jax.config.update("jax_enable_x64", True)'
        )
