"""An operator, `torch.ops.rowbin.run_NAME`, for each entry of host/operations/table.c.

Its arguments are the entry's fields, each optional, with a shape and a dtype for each result.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ._calls import Compute
from ._devices import DEVICES, Handle, PerDevice
from ._runtimes import RUNTIMES
from ._traced import FIELDS, TracedCall, operations_through

if torch.__version__ < (2, 7):
    raise ImportError(f"rowbin.torch needs torch 2.7 or later, but this is {torch.__version__}")

_LIBRARY = torch.library.Library("rowbin", "DEF")

_CAPTURED: set[PerDevice] = set()  # for good, as nothing says when a CUDA graph is dropped

_SCHEMAS = {
    "array": "Tensor? {0}=None",
    "arrays": "Tensor[]? {0}=None",
    "result": "SymInt[]? {0}_shape=None, ScalarType? {0}_dtype=None",
    "flag": "bool? {0}=None",
    "integer": "SymInt? {0}=None",
    "handle": "SymInt? {0}=None",
    "integers": "int[]? {0}=None",
    "float": "float? {0}=None",
    "floats": "float[]? {0}=None",
}


def define(schema: str, run: Callable[..., Any], fake: Callable[..., Any], *tags: torch.Tag) -> Any:
    """Tracing runs `fake`, which makes empty results."""
    name = _LIBRARY.define(schema, tags=(torch.Tag.pt2_compliant_tag, *tags))
    _LIBRARY.impl(name, run, "CompositeExplicitAutograd")
    _LIBRARY.impl(name, torch.library.fallthrough_kernel, "Autograd")  # no result has a gradient
    torch.library.register_fake(f"rowbin::{name}", fake, lib=_LIBRARY)
    return getattr(torch.ops.rowbin, name).default


def _unpack(
    operation: str, arguments: Sequence[Any]
) -> tuple[Tensor, dict[str, Any], dict[str, Tensor]]:
    """The first tensor, the fields that are given, and empty results."""
    rest, fields, wanted = iter(arguments), {}, []
    tensors: list[Tensor] = []
    for name, kind in FIELDS[operation].items():
        value = next(rest, None)  # torch drops defaults from the end
        if kind == "result":
            wanted.append((name, value, next(rest, None)))
        elif value is not None:
            fields[name] = value
            tensors += [value] if kind == "array" else value if kind == "arrays" else []
    lead = tensors[0]
    results = {
        name: torch.empty_like(lead, dtype=dtype)
        if shape is None
        else lead.new_empty(shape, dtype=dtype)
        for name, shape, dtype in wanted
        if dtype is not None
    }
    return lead, fields, results


def _fake(operation: str, *arguments: Any) -> list[Tensor]:
    return list(_unpack(operation, arguments)[2].values())


def _handle(key: int, lead: Tensor) -> Handle:
    if (native := PerDevice.live.get(key)) is None:
        raise ValueError("this graph was made with a grower that is gone: make an equal one first")
    if lead.is_cuda and torch.cuda.is_current_stream_capturing():
        _CAPTURED.add(native)
    return native.on(DEVICES[lead.get_device()])


def _run(operation: str, *arguments: Any) -> list[Tensor]:
    lead, fields, results = _unpack(operation, arguments)
    call = Compute(lead, unchecked=fields.pop("unchecked", False))
    for name, value in fields.items():
        if isinstance(value, Tensor):
            fields[name] = call.input(name, value)
        elif FIELDS[operation][name] == "arrays":
            fields[name] = [call.input(name, tensor) for tensor in value]
        elif FIELDS[operation][name] == "handle":
            fields[name] = _handle(value, lead)
    for name, tensor in results.items():
        fields[name] = RUNTIMES[Tensor].view_of_new(tensor)
    call.run(operation, **fields)
    return list(results.values())


def _map(operator: Any, batch: Any, axes: Sequence[Any], *arguments: Any) -> Any:
    """vmap as a loop. Torch's own does not serve an operator with a list of tensors."""

    def part(value: Any, axis: Any, at: int) -> Any:
        if isinstance(axis, list):
            return [part(*pair, at) for pair in zip(value, axis, strict=True)]
        return value if axis is None else value.select(axis, at)

    runs = [operator(*part(arguments, list(axes), at)) for at in range(batch.batch_size)]
    return [torch.stack(parts) for parts in zip(*runs, strict=True)], 0


def _define_entry(operation: str) -> Any:
    fields = FIELDS[operation].items()
    schema = ", ".join(_SCHEMAS[kind].format(name.replace(".", "_")) for name, kind in fields)
    operator = define(
        f"run_{operation}({schema}) -> Tensor[]",
        functools.partial(_run, operation),
        functools.partial(_fake, operation),
    )
    torch.library.register_vmap(operator, functools.partial(_map, operator), lib=_LIBRARY)
    return operator


_OPERATORS = {name: _define_entry(name) for name in FIELDS if "result" in FIELDS[name].values()}


class TorchCall(TracedCall):
    module = "rowbin.torch"
    index_dtype = "int64"

    def __init__(self, lead: Any, bins: Any = None, **options: bool) -> None:
        super().__init__(lead, bins, **options)
        first = lead if bins is None else bins.values
        self.unchecked = (
            torch.compiler.is_compiling()
            or bool(self.unchecked)
            or (self.is_array(first) and first.is_cuda and torch.cuda.is_current_stream_capturing())
        )

    @staticmethod
    def is_array(given: Any) -> bool:
        return isinstance(given, Tensor)

    def integer(self, name: str, given: Any, **limits: int) -> int:
        if (
            isinstance(given, (int, torch.SymInt))
            and ("least" not in limits or given >= limits["least"])
            and ("most" not in limits or given <= limits["most"])
        ):
            return given  # converting it would pin a symbol to its present value
        return super().integer(name, given, **limits)

    def input(self, name: str, given: Any) -> Tensor:
        if not isinstance(given, Tensor):
            raise TypeError(f"{name} is a {type(given).__name__}, but must be a tensor")
        return given

    def each(self, name: str, given: Any, count: int) -> Tensor | None:
        if given is None:
            return None
        if not isinstance(given, Tensor):
            return self.lead.new_full((count,), given, dtype=torch.float32)
        return given if given.ndim else given.expand(count)

    def last_of(self, vector: Tensor) -> int:
        last: int = vector[-1].item()
        return last

    def enqueue(self, operation: str, fields: dict[str, Any]) -> Sequence[Tensor]:
        arguments: list[Any] = []
        for name, kind in FIELDS[operation].items():
            value = fields.get(name)
            if kind != "result":
                arguments.append(value)
            elif value is None:
                arguments += [None, None]
            else:
                dtype = getattr(torch, value.dtype) if isinstance(value.dtype, str) else value.dtype
                arguments += [value.shape, dtype]
        made: Sequence[Tensor] = _OPERATORS[operation](*arguments)
        return made


OPERATIONS = operations_through(TorchCall)
