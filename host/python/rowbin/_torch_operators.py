"""The operators of torch.ops.rowbin whose schemas are fixed. A new operation needs none."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ._torch_call import OPERATIONS, define
from ._traced import BinArrays

_BINS = (
    "Tensor bin_values, Tensor? row_ptr, Tensor feature_offsets, Tensor omitted_bins, "
    "SymInt slots, SymInt max_bins"
)


def _define(schema: str, function: Callable[..., Any], *tags: torch.Tag) -> None:
    """`function` takes the arguments by name, and those of _BINS as one."""
    parameters = schema[schema.index("(") + 1 : schema.index(")")].split(", ")
    names = [parameter.split()[-1] for parameter in parameters]

    def run(*arguments: Any, **options: Any) -> Any:
        options |= zip(names, arguments, strict=False)
        if _BINS in schema:
            options["bins"] = BinArrays(*[options.pop(name) for name in names[:6]])
        if "axes" in options:
            options["axis"] = options.pop("axes")
        return function(**options)

    def fake(*arguments: Any, **options: Any) -> Any:
        return run(*arguments[: names.index("unchecked")], **options | {"unchecked": True})

    define(schema, run, fake, *tags)


def _lookup(features: Tensor | None, feature: int, **others: Any) -> Any:
    return OPERATIONS["lookup"](features=feature if features is None else features, **others)


def _take(**arguments: Any) -> list[Tensor]:
    taken = OPERATIONS["take"](**arguments)
    return [taken.values, taken.row_ptr] if taken.is_sparse else [taken.values]


_define(
    "is_max(Tensor x, int[]? axes, Tensor? offsets, ScalarType dtype, bool unchecked) -> Tensor",
    OPERATIONS["is_max"],
)
_define(
    "argmax(Tensor x, int[]? axes, Tensor? offsets, bool keepdims, bool unchecked) -> Tensor",
    OPERATIONS["argmax"],
)
_define("histogram_bound(Tensor values, bool unchecked) -> Tensor", OPERATIONS["histogram_bound"])
_define(
    f"histogram({_BINS}, Tensor values, Tensor? rows, Tensor? node_offsets, Tensor? node_ids, "
    "Tensor? bound, *, SymInt? nodes, bool counts, SymInt? total_rows, ScalarType dtype, "
    "bool unchecked) -> Tensor",
    OPERATIONS["histogram"],
)
_define(
    f"lookup({_BINS}, Tensor? rows, Tensor? features, SymInt feature, bool unchecked) -> Tensor",
    _lookup,
)
_TAKE = f"({_BINS}, Tensor rows, SymInt? stored, bool unchecked) -> Tensor[]"
_define(f"take{_TAKE}", _take)
# Torch 2.7 lacks this tag, but keeps any result of a data-dependent size out of CUDA graphs.
_UNCAPTURED = [torch.Tag.cudagraph_unsafe] if torch.__version__ >= (2, 8) else []
_define(f"take_measured{_TAKE}", _take, torch.Tag.dynamic_output_shape, *_UNCAPTURED)
