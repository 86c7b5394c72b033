"""A forest as LightGBM's model text."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._binner import Binner
from ._trees import Tree, blank

_CATEGORICAL, _NAN_LEFT, _HAS_NAN = 1, 2, 8  # the bits of a decision_type
_MOST_CATEGORY = 2**20  # a set takes a bit for each category up to its largest


def _lines(fields: dict[str, Any]) -> str:
    """Python prints a float so that it reads back the same."""
    listed = ((key, np.atleast_1d(value).tolist()) for key, value in fields.items())
    return "".join(f"{key}={' '.join(map(str, items))}\n" for key, items in listed)


def _bit_set(categories: NDArray[np.int64], feature: int) -> list[int]:
    if (largest := categories.max(initial=0)) > _MOST_CATEGORY:
        raise ValueError(f"splits on category {largest} of feature {feature}, which is over 2^20")
    words = np.zeros(largest // 32 + 1, np.int64)
    np.bitwise_or.at(words, categories // 32, 1 << categories % 32)
    return list(words.tolist())


class _TreeText:
    """The nodes and leaves that rows can reach, renumbered in order so as to leave no gaps."""

    def __init__(self, binner: Binner, tree: Tree, start: float) -> None:
        self._binner, self._tree, self._start = binner, tree, start
        self._nodes: list[int] = []
        reached = {0} if tree.feature.size and tree.feature[0] >= 0 else {~0}
        for node, children in enumerate(zip(tree.left.tolist(), tree.right.tolist(), strict=True)):
            if node in reached:
                self._nodes.append(node)
                for child in children:
                    if child in reached:
                        shared = f"leaf {~child}" if child < 0 else f"node {child}"
                        raise ValueError(f"has two ways to {shared}")
                    reached.add(child)
        self._leaves = sorted(~child for child in reached if child < 0)
        self._numbers = {node: number for number, node in enumerate(self._nodes)}
        self._numbers |= {~leaf: ~number for number, leaf in enumerate(self._leaves)}
        self._sets: list[list[int]] = []

    def _decision(self, node: int) -> tuple[float, int, int, int]:
        """Its threshold, decision_type, left child and right child."""
        tree, binner = self._tree, self._binner
        feature = int(tree.feature[node])
        left, right = self._numbers[tree.left[node]], self._numbers[tree.right[node]]
        bins = np.arange(binner.feature_offsets[feature + 1] - binner.feature_offsets[feature])
        goes_left = (bins <= tree.threshold[node]) | np.isin(bins, tree.left_bins[node])
        if binner.is_categorical[feature]:
            if goes_left[0]:  # LightGBM always sends NaN and unseen categories right
                goes_left, left, right = ~goes_left, right, left
            self._sets.append(_bit_set(binner.categories(feature)[goes_left], feature))
            return len(self._sets) - 1, _CATEGORICAL, left, right
        edges = binner.edges(feature)
        if not goes_left[0]:
            goes_left, left, right = ~goes_left, right, left
        count = np.count_nonzero(goes_left[: len(edges)])
        if not goes_left[:count].all():
            raise ValueError(f"splits numeric feature {feature} at node {node} by no threshold")
        kind = 0 if len(bins) == len(edges) else _HAS_NAN | _NAN_LEFT * int(goes_left[-1])
        return edges[count - 1], kind, left, right

    def __str__(self) -> str:
        tree, nodes, leaves = self._tree, self._nodes, self._leaves
        decisions = [self._decision(node) for node in nodes]
        thresholds, kinds, lefts, rights = ([one[at] for one in decisions] for at in range(4))
        values, rows = tree.value[leaves] + self._start, np.maximum(tree.rows[leaves], 1)

        def totals(by_leaf: NDArray[Any]) -> NDArray[Any]:
            sums = np.r_[np.zeros(len(nodes), by_leaf.dtype), by_leaf[::-1]]  # ~leaf is an index
            for node in reversed(range(len(nodes))):
                sums[node] = sums[lefts[node]] + sums[rights[node]]
            return sums[: len(nodes)]  # type: ignore[no-any-return]

        fields = {
            "num_leaves": len(leaves),
            "num_cat": len(self._sets),
            "split_feature": tree.feature[nodes],
            "split_gain": tree.gain[nodes],
            "threshold": np.array(thresholds, np.float64),
            "decision_type": kinds,
            "left_child": lefts,
            "right_child": rights,
            "leaf_value": values,
            "leaf_weight": tree.hessian[leaves],
            "leaf_count": rows,
            "internal_value": totals(values * rows) / totals(rows),
            "internal_weight": totals(tree.hessian[leaves]),
            "internal_count": totals(rows),
        }
        if self._sets:
            fields["cat_boundaries"] = np.cumsum([0, *map(len, self._sets)])
            fields["cat_threshold"] = np.concatenate(self._sets)
        return _lines(fields | {"is_linear": 0, "shrinkage": 1})


def _feature_names(binner: Binner) -> Iterable[str]:
    for feature, name in enumerate(binner.column_names or [""] * binner.features):
        yield re.sub(r"[\s\0]", "_", name) or f"Column_{feature}"


def model_text(binner: Binner, trees: Sequence[Tree], init_score: NDArray[np.float64]) -> str:
    classes = len(init_score)
    header = {
        "version": "v4",
        "num_class": classes,
        "num_tree_per_iteration": classes,
        "label_index": 0,
        "max_feature_idx": binner.features - 1,
        "feature_names": " ".join(_feature_names(binner)),
        "feature_infos": ["none"] * binner.features,
    }
    parts = ["tree\n" + _lines(header)]
    lacking = -len(trees) % classes if trees else classes  # LightGBM counts whole rounds
    for number, tree in enumerate([*trees, *[blank((), 2, 1, ())] * lacking]):
        try:
            text = str(_TreeText(binner, tree, init_score[number] if number < classes else 0))
        except ValueError as fault:
            raise ValueError(f"LightGBM's format cannot hold tree {number}: it {fault}") from None
        parts.append(f"Tree={number}\n{text}\n")
    named = [names for names in binner._names.categories if names]
    return "\n".join(
        [*parts, "end of trees\n", f"pandas_categorical:{json.dumps(named or None)}\n"]
    )
