"""What rowbin.torch and rowbin.jax share: bins as plain arrays, and calls that a compiler sees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from . import _core
from ._arguments import INT32_MAX, integer
from ._array import Array
from ._bins import Bins
from ._devices import PerDevice
from ._operations import OPERATIONS, signature_without

# The kind of each field of each entry in host/operations/table.c.
FIELDS: dict[str, dict[str, str]] = {}
for _operation, _field, _kind in _core.list_fields():
    if _kind != "callback":
        FIELDS.setdefault(_operation, {})[_field] = _kind

ArrayT = TypeVar("ArrayT")


@dataclass(frozen=True, eq=False)
class BinArrays(Generic[ArrayT]):
    """Bins as a runtime's own arrays, which its compiler can trace and shard."""

    values: ArrayT
    row_ptr: ArrayT | None
    feature_offsets: ArrayT
    omitted_bins: ArrayT
    slots: int
    max_bins: int

    @property
    def is_sparse(self) -> bool:
        return self.row_ptr is not None

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and features; of each shard, for stacked shards."""
        arrays: BinArrays[Any] = self
        rows = arrays.values.shape[-2] if arrays.row_ptr is None else arrays.row_ptr.shape[-1] - 1
        return rows, arrays.omitted_bins.shape[-1]


def arrays_of(bins: Bins, convert: Callable[[Array], ArrayT]) -> BinArrays[ArrayT]:
    return BinArrays(
        convert(bins.values),
        None if bins.row_ptr is None else convert(bins.row_ptr),
        convert(bins.feature_offsets),
        convert(bins.omitted_bins),
        bins.slots,
        bins.max_bins,
    )


def require_arrays(bins: object, module: str) -> None:
    if not isinstance(bins, BinArrays):
        raise TypeError(
            f"bins is a {type(bins).__name__}: pass {module}.from_bins(bins), made once and "
            "outside any compiled function"
        )


class Result:
    """An array that a call is to make. With no shape it is like the first input."""

    array: Any  # once it is made

    def __init__(self, shape: Sequence[int] | None, dtype: Any) -> None:
        self.shape, self.dtype = shape, dtype


class TracedCall:
    """Most of a `Call` that becomes one node of a compiler's graph."""

    module: str
    is_eager: ClassVar[bool] = False
    index_dtype: str

    def __init__(
        self, lead: Any, bins: Any = None, *, unchecked: bool, batches: bool = False
    ) -> None:
        if bins is not None:
            require_arrays(bins, self.module)
        self.lead, self.bins, self.unchecked, self.batches = lead, bins, unchecked, batches
        self._results: list[Result] = []

    def input(self, name: str, given: Any) -> Any:
        raise NotImplementedError

    def enqueue(self, operation: str, fields: dict[str, Any]) -> Sequence[Any]:
        """An array for each `Result` among the fields, which are in the table's order."""
        raise NotImplementedError

    def last_of(self, vector: Any) -> int | None:
        """None if the compiler cannot wait for it."""
        raise NotImplementedError

    def integer(self, name: str, given: Any, **limits: int) -> int:
        return integer(name, given, **limits)

    def indices(self, name: str, given: Any) -> Any:
        return None if given is None else self.input(name, given)

    def int32s(self, name: str, given: Any) -> Any:
        return self.input(name, given)

    def floats(self, name: str, given: Any) -> Any:
        return self.input(name, given)

    def output(self, shape: Any, default: Any, dtype: Any = None, out: Any = None) -> Any:
        if out is not None:
            self.updated("out", out)
        self._results.append(Result(shape, default if dtype is None else dtype))
        return self._results[-1]

    def output_like(self, lead: Any, dtype: Any = None, out: Any = None) -> Any:
        return self.output(None, lead.dtype, dtype, out)

    def updated(self, name: str, given: Any) -> Any:
        raise TypeError(f"{self.module} writes to no array in place, so it takes no {name}=")

    def handle(self, native: PerDevice) -> int:
        return native.key

    def run(self, operation: str, /, **given: Any) -> Any:
        given["unchecked"] = self.unchecked
        if (bins := self.bins) is not None:
            given.update(bin_values=bins.values, row_ptr=bins.row_ptr)
            given.update(feature_offsets=bins.feature_offsets, omitted_bins=bins.omitted_bins)
            given.update(slots=bins.slots, max_bins=bins.max_bins)
        fields = {name: given[name] for name in FIELDS[operation] if given.get(name) is not None}
        wanted = [value for value in fields.values() if isinstance(value, Result)]
        for result, array in zip(wanted, self.enqueue(operation, fields), strict=True):
            result.array = array
        arrays, self._results = [result.array for result in self._results], []
        return arrays[0] if len(arrays) == 1 else tuple(arrays)


def through(kind: type[TracedCall], function: Callable[..., Any]) -> Callable[..., Any]:
    """An operation as a function of the module that `kind` serves."""

    def traced(*arguments: Any, **options: Any) -> Any:
        return function(*arguments, **options, _through=kind)

    traced.__name__ = traced.__qualname__ = function.__name__
    traced.__module__, traced.__doc__ = kind.module, function.__doc__
    traced.__signature__ = signature_without(function, "out", "_through")  # type: ignore[attr-defined]
    return traced


def operations_through(kind: type[TracedCall]) -> dict[str, Callable[..., Any]]:
    return {
        name: through(kind, function) for name, function in {**OPERATIONS, "take": take}.items()
    }


def take(
    bins: BinArrays[Any],
    rows: Any,
    *,
    stored: int | None = None,
    unchecked: bool = False,
    _through: type[TracedCall],
) -> BinArrays[Any]:
    """The listed rows, in order and with repeats.

    How many values sparse rows hold depends on the data, and finding out waits for the device. A
    CUDA graph or JAX's jit therefore needs `stored`: the room to leave for them. If `row_ptr[-1]`
    of an unchecked call comes out larger, the result is unspecified.
    """
    call = _through(rows, bins, unchecked=unchecked)
    bins, rows = call.bins, call.input("rows", rows)
    if len(rows.shape) != 1:
        raise ValueError(f"rows has shape {list(rows.shape)}, but must have rank 1")
    if not bins.shape[0] and rows.shape[0]:
        raise ValueError(f"rows lists {rows.shape[0]} rows, but the bins have none")
    if bins.is_sparse:
        ends = (rows.shape[0] + 1,), call.index_dtype
        room = None if stored is None else call.integer("stored", stored, least=0)
        if room is None or not call.unchecked:
            needed = call.last_of(call.run("take", rows=rows, taken_row_ptr=call.output(*ends)))
            room = room_for(needed, room)
        if call.index_dtype == "int32" and room > INT32_MAX:
            raise ValueError("take with 2^31 stored values or more needs jax_enable_x64")
        values = call.output((room,), bins.values.dtype)
        values, row_ptr = call.run(
            "take", rows=rows, values=values, taken_row_ptr=call.output(*ends)
        )
    else:
        values = call.output((rows.shape[0], bins.shape[1]), bins.values.dtype)
        values, row_ptr = call.run("take", rows=rows, values=values), None
    return BinArrays(
        values, row_ptr, bins.feature_offsets, bins.omitted_bins, bins.slots, bins.max_bins
    )


def room_for(needed: int | None, stored: int | None) -> int:
    if stored is None:
        if needed is None:
            raise ValueError(
                "a traced take from sparse bins needs stored=, the most values to give"
            )
        return needed
    if needed is not None and stored < needed:
        raise ValueError(f"stored is {stored}, but the rows hold {needed} values")
    return stored
