"""Splits and trees as named tuples of arrays, and ways to arrange them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._calls import indices, narrowed
from ._destination import Destination, on_host


class Splits(NamedTuple):
    """A split for each node. A row goes left if its bin is up to `threshold` or in `left_bins`.

    `Bins.partition` and `Tree.from_levels` need only the first three fields.
    """

    feature: Any  # int32 [nodes]; -1 where there is no split
    threshold: Any  # int32 [nodes]
    left_bins: Any  # int32 [nodes, width], padded with -1
    gain: Any = None  # float64 [nodes]
    left_sums: Any = None  # float64 [nodes, channels]
    right_sums: Any = None
    left_value: Any = None  # float64 [nodes, outputs], before learning_rate
    right_value: Any = None
    usable: Any = None  # bool [nodes, features]: those that offered any split


class Tree(NamedTuple):
    """A tree whose root is node 0, or with one more axis in front, a stack of trees.

    Its nodes route rows as `Splits` do. Prediction needs no `gain`, `hessian` or `rows`.
    """

    feature: Any  # int32 [nodes]; -1 where a node is unused
    threshold: Any  # int32 [nodes]
    left_bins: Any  # int32 [nodes, width]
    left: Any  # int32 [nodes]: a later node, or ~leaf
    right: Any
    gain: Any = None  # float64 [nodes]
    value: Any = None  # float64 [leaves] or [leaves, outputs]; there is one more leaf than nodes
    hessian: Any = None  # float64 [leaves]
    rows: Any = None  # int64 [leaves]

    @classmethod
    def from_levels(cls, splits: Iterable[Splits], values: Any) -> "Tree":
        """The tree that `Bins.partition` makes of 1, 2, 4 and so on splits, level after level.

        `values` has one for each node that the last level leads to, and leaves keep those nodes'
        numbers. The arrays are of its kind and on its device; `hessian` and `rows` are zero.
        """
        levels = [_level_on_host(depth, level) for depth, level in enumerate(splits)]
        tree = _join_levels(levels, _field_on_host("values", values, "float64"))
        return cls(*map(Destination.of("values", values).receive, tree))


DTYPES = Tree._make(["int32"] * 5 + ["float64"] * 3 + ["int64"])
_UNUSED = Tree._make([-1] * 5 + [0] * 4)


def _field_on_host(name: str, given: Any, dtype: str) -> NDArray[Any]:
    array = on_host(name, indices(name, given))
    return array.astype(dtype) if dtype == "float64" else narrowed(name, array, dtype)


def _require_shape(name: str, array: NDArray[Any], shape: tuple[int, ...], *, more: str) -> None:
    """`more` names a last axis of any length, which a final ? makes optional."""
    extra = array.ndim - len(shape)
    if array.shape[: len(shape)] != shape or not (
        extra == bool(more) or (extra == 0 and more.endswith("?"))
    ):
        wanted = ", ".join([*map(str, shape), *([more] if more else [])])
        raise ValueError(f"{name} has shape {list(array.shape)}, but must have [{wanted}]")


def _fields_on_host(name: str, arrays: Splits | Tree, shapes: dict[str, Any]) -> list[NDArray[Any]]:
    """Copies of the right dtypes. What says nothing about predictions may be None."""
    fields = []
    for field, shape in shapes.items():
        given, label = getattr(arrays, field), f"{name}.{field}"
        if given is None and field in ("gain", "hessian", "rows"):
            given = np.zeros(shape, np.int64)
        fields.append(_field_on_host(label, given, getattr(DTYPES, field)))
        more = {"left_bins": "width", "value": "outputs?"}.get(field, "")
        _require_shape(label, fields[-1], shape, more=more)
    return fields


def _level_on_host(depth: int, level: Splits) -> Splits:
    name = f"splits[{depth}]"
    require_kind(name, level, Splits)
    fields = dict.fromkeys(Splits._fields[:4], (2**depth,))
    return Splits(*_fields_on_host(name, level, fields))


def require_kind(name: str, given: object, kind: type) -> None:
    if not isinstance(given, kind):
        raise TypeError(f"{name} is a {type(given).__name__}, but must be a rowbin.{kind.__name__}")


def blank(lead: tuple[int, ...], leaves: int, width: int, outputs: tuple[int, ...]) -> Tree:
    """Trees with no split and a value of 0."""
    shapes = tree_shapes(leaves, width, outputs)
    fields = zip(shapes, _UNUSED, DTYPES, strict=True)
    return Tree(*(np.full((*lead, *shape), unused, dtype) for shape, unused, dtype in fields))


def tree_shapes(leaves: int, width: int, outputs: tuple[int, ...]) -> Tree:
    nodes = (leaves - 1,)
    by_leaf = (leaves, *outputs), (leaves,), (leaves,)
    return Tree(nodes, nodes, (leaves - 1, width), nodes, nodes, nodes, *by_leaf)


def _join_levels(levels: list[Splits], values: NDArray[np.float64]) -> Tree:
    leaves = 2 ** len(levels)
    _require_shape("values", values, (leaves,), more="outputs?")
    width = max([1, *(level.left_bins.shape[1] for level in levels)])
    tree = blank((), max(leaves, 2), width, values.shape[1:])

    splitting, reached = [], np.array([True])
    for level in levels:
        splitting.append(reached & (level.feature != -1))
        reached = np.c_[reached, splitting[-1]].ravel()
    tree.value[:leaves][reached] = values[reached]

    # From the bottom up, what a child stands for. One with no split stands for its own left child.
    below, end = ~np.arange(leaves), sum(map(np.count_nonzero, splitting))
    for level, splits in zip(levels[::-1], splitting[::-1], strict=True):
        nodes = np.arange(end - np.count_nonzero(splits), end)
        end -= len(nodes)
        tree.feature[nodes], tree.threshold[nodes] = level.feature[splits], level.threshold[splits]
        tree.left_bins[nodes, : level.left_bins.shape[1]] = level.left_bins[splits]
        tree.left[nodes], tree.right[nodes] = below.reshape(-1, 2)[splits].T
        tree.gain[nodes] = level.gain[splits]
        below = below[::2].copy()
        below[splits] = nodes
    return tree


def trees_on_host(trees: Tree | Iterable[Tree]) -> list[Tree]:
    """NumPy copies of single trees, from any mix of trees and stacks."""
    singles: list[Tree] = []
    for number, given in enumerate([trees] if isinstance(trees, Tree) else trees):
        name = "trees" if given is trees else f"trees[{number}]"
        require_kind(name, given, Tree)
        nodes = on_host(f"{name}.feature", given.feature).shape
        if len(nodes) not in (1, 2):
            raise ValueError(f"{name}.feature has rank {len(nodes)}, but must have 1 or 2")
        shapes = Tree(*[nodes] * 6, *[(*nodes[:-1], nodes[-1] + 1)] * 3)
        fields = _fields_on_host(name, given, shapes._asdict())
        singles += (
            [Tree(*fields)] if len(nodes) == 1 else map(Tree._make, zip(*fields, strict=True))
        )
    return singles


def stack_on_host(trees: Sequence[Tree], outputs: tuple[int, ...]) -> Tree:
    leaves = max([2, *(len(tree.value) for tree in trees)])
    width = max([1, *(tree.left_bins.shape[1] for tree in trees)])
    stacked = blank((len(trees),), leaves, width, outputs)
    for number, tree in enumerate(trees):
        if tree.value.shape[1:] != outputs:
            raise ValueError(
                f"the leaves of tree {number} have shape {list(tree.value.shape[1:])}, but those "
                f"of the first have {list(outputs)}"
            )
        for whole, part in zip(stacked, tree, strict=True):
            whole[(number, *map(slice, part.shape))] = part
    return stacked


def stack(trees: Iterable[Tree]) -> Tree:
    """Trees or stacks as one stack, padded to the largest, of the first one's kind and device."""
    listed = [trees] if isinstance(trees, Tree) else list(trees)
    singles = trees_on_host(listed)
    if not singles:
        raise ValueError("trees is empty, but a stack takes its shape from them")
    stacked = stack_on_host(singles, singles[0].value.shape[1:])
    return Tree(*map(Destination.of("feature", listed[0].feature).receive, stacked))
