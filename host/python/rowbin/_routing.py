"""The methods of `rowbin.Bins` that send rows through splits and trees."""

from typing import Any

from . import _shapes
from ._calls import Compute
from ._destination import require_wide
from ._operations import Call, operation
from ._trees import Splits, Tree, require_kind


def _indices(call: Call, name: str, arrays: Splits | Tree, count: int) -> dict[str, Any]:
    """Its first fields, as those of a call."""
    fields = {}
    for field, given in zip(arrays._fields[:count], arrays[:count], strict=True):
        if given is None:
            raise TypeError(f"{name}.{field} is None, but must be an array")
        fields[f"{name}.{field}"] = call.int32s(f"{name}.{field}", given)
    return fields


class Routing:
    @property
    def shape(self) -> tuple[int, int]:
        raise NotImplementedError

    @operation
    def partition(
        bins,
        splits: Splits,
        rows: Any = None,
        node_offsets: Any = None,
        *,
        unchecked: bool = False,
        _through: type[Call] = Compute,
    ) -> tuple[Any, Any]:
        """The int32 `rows` and `node_offsets` of the next level, in the order that rows had.

        Node i becomes nodes 2i and 2i + 1; one with no split keeps its rows in 2i. By default
        there is one node, of every row.
        """
        require_kind("splits", splits, Splits)
        call = _through(splits.feature, bins, unchecked=unchecked)
        fields = _indices(call, "splits", splits, 3)
        rows, offsets = call.indices("rows", rows), call.indices("node_offsets", node_offsets)
        nodes = 1 if offsets is None else _shapes.segments(offsets)
        fields["out_rows"] = call.output(bins.shape[:1] if rows is None else rows.shape, "int32")
        fields["out_offsets"] = call.output((2 * nodes + 1,), "int32")
        rows, offsets = call.run("partition", rows=rows, node_offsets=offsets, **fields)
        return rows, offsets

    @operation
    def predict(
        bins,
        tree: Tree,
        *,
        classes: int = 1,
        out: Any = None,
        unchecked: bool = False,
        _through: type[Call] = Compute,
    ) -> Any:
        """Each row's leaf value, added up in order over a stack: tree i adds to class i % classes.

        The float64 result is [rows], [rows, classes], or [rows, outputs] for vector leaves.
        """
        require_kind("tree", tree, Tree)
        if tree.value is None:
            raise TypeError("tree.value is None, but must be an array")
        call = _through(tree.value, bins, unchecked=unchecked)
        require_wide(call.index_dtype)
        value = call.input("tree.value", tree.value)
        fields = _indices(call, "tree", tree, 5)
        classes = call.integer("classes", classes, least=1)
        outputs = _shapes.outputs(value.shape[len(fields["tree.feature"].shape) :])
        last_axis = outputs if outputs or classes == 1 else (classes,)
        fields["out"] = call.output((bins.shape[0], *last_axis), "float64", out=out)
        fields["tree.value"] = value
        return call.run("predict", classes=classes, **fields)

    @operation
    def leaves(
        bins,
        tree: Tree,
        *,
        out: Any = None,
        unchecked: bool = False,
        _through: type[Call] = Compute,
    ) -> Any:
        """The int32 leaf that each row reaches: [rows], or [rows, trees] for a stack."""
        require_kind("tree", tree, Tree)
        call = _through(tree.feature, bins, unchecked=unchecked)
        fields = _indices(call, "tree", tree, 5)
        shape = bins.shape[0], *fields["tree.feature"].shape[:-1]
        return call.run("leaves", out=call.output(shape, "int32", out=out), **fields)
