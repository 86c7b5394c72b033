"""How one function serves `rowbin`, `rowbin.torch` and `rowbin.jax`.

An operation is written against a `Call`, whose class is its last argument, `_through`. By default
that is `Compute`, which runs at once; the other two modules pass their own. torch.compile traces
the function, so it should hold only plain Python, and look at nothing of an array but its shape.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Protocol, TypeVar

from ._devices import PerDevice

_Function = TypeVar("_Function", bound=Callable[..., Any])

OPERATIONS: dict[str, Any] = {}


def operation(function: _Function) -> _Function:
    """Exports a function from all three modules, or a method as a function of the other two."""
    OPERATIONS[function.__name__] = function
    function.__signature__ = signature_without(function, "_through")  # type: ignore[attr-defined]
    return function


def signature_without(function: Callable[..., Any], *names: str) -> inspect.Signature:
    signature = inspect.signature(function)
    kept = [parameter for name, parameter in signature.parameters.items() if name not in names]
    return signature.replace(parameters=kept)


class Call(Protocol):
    """Turns a user's arguments into the fields of an entry in host/operations/table.c."""

    is_eager: ClassVar[bool]  # whether a result's shape may depend on contents

    @property
    def index_dtype(self) -> str: ...

    def __init__(
        self, lead: Any, bins: Any = None, *, unchecked: bool, batches: bool = False
    ) -> None:
        """Results are of the lead's kind. Without bins the call runs where the lead is, which must
        then be its first input. `batches` says that all its arrays may gain a leading axis, so
        that JAX's vmap needs no loop.
        """

    @staticmethod
    def is_array(given: Any) -> bool: ...

    def integer(self, name: str, given: Any, *, least: int = ..., most: int = ...) -> int:
        """An int64, which a compiler may keep as a symbol."""

    def input(self, name: str, given: Any) -> Any: ...

    def indices(self, name: str, given: Any) -> Any:
        """An optional input of integers."""

    def int32s(self, name: str, given: Any) -> Any:
        """An input of int32, to which an eager call narrows lists and NumPy's integers."""

    def floats(self, name: str, given: Any) -> Any:
        """An input where lists stand for float32."""

    def each(self, name: str, given: Any, count: int) -> Any:
        """An optional input of `count` float32, where one number stands for all."""

    def output(self, shape: Sequence[int], default: Any, dtype: Any = None, out: Any = None) -> Any:
        """A result: new, and of the user's `dtype` or else the default, or the user's `out`."""

    def output_like(self, lead: Any, dtype: Any = None, out: Any = None) -> Any:
        """One with the shape, the layout and by default the dtype of the lead's input."""

    def updated(self, name: str, given: Any) -> Any:
        """An array that is written in place, which only an eager call can do."""

    def handle(self, native: PerDevice) -> Any:
        """The object on the call's device. Ask once the inputs are in."""

    def run(self, operation: str, /, **fields: Any) -> Any:
        """The result, or a tuple of them in the order declared. A field of None is left out.

        A list is a Python list, and a uint64 goes as the int64 that has its bits.
        """
