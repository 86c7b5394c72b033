"""The rules of docs/trees.md, one number at a time. It shares nothing with the plugin."""

import math
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

import rowbin


def rounded(values, bound, total_rows):
    """Each column as a histogram rounds it. Float64 then adds them exactly, in any order."""
    bits = min(30, 53 - math.ceil(math.log2(total_rows)))
    limits = abs(values).max(axis=0) if bound is None else np.full(values.shape[1], bound)
    quanta = [2.0 ** (math.ceil(math.log2(limit)) - bits) if limit else 1 for limit in limits]
    return np.rint(values.astype(np.float64) / quanta) * quanta


def in_order(numbers):
    total = 0.0  # `sum` compensates for rounding
    for number in numbers:
        total += number
    return total


@dataclass
class Side:
    """Each output's gradient, then each one's hessian, and the rows that are taken to be there."""

    sums: list
    rows: int

    def __add__(self, other):
        return Side(
            [a + b for a, b in zip(self.sums, other.sums, strict=True)], self.rows + other.rows
        )

    def __sub__(self, other):
        return self + Side([-number for number in other.sums], -other.rows)

    @property
    def outputs(self):
        half = len(self.sums) // 2
        return list(zip(self.sums[:half], self.sums[half:], strict=True))

    @property
    def hessian(self):
        return in_order(hessian for _, hessian in self.outputs) / len(self.outputs)


class Reference:
    def __init__(self, binner, options):
        self.binner, self.o = binner, SimpleNamespace(**options)
        self.signs = options["monotone_constraints"] or [0] * binner.features

    def values_and_score(self, side, l2, low=-math.inf, high=math.inf):
        values, scores = [], []
        for gradient, hessian in side.outputs:
            gradient = math.copysign(max(abs(gradient) - self.o.lambda_l1, 0), gradient)
            value = -gradient / (hessian + l2) if hessian + l2 > 0 else 0.0
            if step := self.o.max_delta_step:
                value = min(max(value, -step), step)
            values.append(value := min(max(value, low), high))
            scores.append(-(2 * gradient * value + (hessian + l2) * (value * value)))
        return values, in_order(scores)

    def meets_limits(self, *sides):
        return all(
            side.hessian > 0
            and side.hessian >= self.o.min_sum_hessian_in_leaf
            and side.rows >= self.o.min_data_in_leaf
            for side in sides
        )

    def numeric_candidates(self, bins, node, has_missing):
        """Each is (threshold, left_bins, left side, l2)."""
        listed = [len(bins) - 1] if has_missing and len(bins) > 2 else []
        right = node - node
        for threshold in reversed(range(len(bins) - 1 - len(listed))):
            right += bins[threshold + 1]
            yield threshold, listed, node - right, self.o.lambda_l2
        left = node - node
        for threshold in range(len(bins) - 1 if listed else 0):
            left += bins[threshold]
            yield threshold, [], left, self.o.lambda_l2

    def categorical_candidates(self, bins, node):
        o = self.o
        if len(bins) <= o.max_cat_to_onehot or len(node.outputs) > 1:
            yield from ((-1, [at], bins[at], o.lambda_l2) for at in range(1, len(bins)))
            return
        order = [at for at in range(1, len(bins)) if bins[at].rows >= o.cat_smooth]
        order.sort(key=lambda at: bins[at].sums[0] / (bins[at].sums[1] + o.cat_smooth))
        for way in order, order[::-1]:
            left, moved = node - node, 0
            for step in range(min(o.max_cat_threshold, (len(order) + 1) // 2)):
                left += bins[way[step]]
                moved += bins[way[step]].rows
                right = node - left
                if (
                    self.meets_limits(left, right)
                    and min(moved, right.rows) >= o.min_data_per_group
                ):
                    moved = 0
                    yield -1, sorted(way[: step + 1]), left, o.lambda_l2 + o.cat_l2

    def candidates(self, feature, ids, values, node):
        bins = []
        for at in range(np.diff(self.binner.feature_offsets)[feature]):
            inside = values[ids == at]
            bins.append(Side(inside.sum(axis=0).tolist(), len(inside)))
            if not self.o.exact_counts and node.hessian > 0:
                bins[-1].rows = math.floor(bins[-1].hessian * (node.rows / node.hessian) + 0.5)
        if self.binner.is_categorical[feature]:
            return self.categorical_candidates(bins, node)
        return self.numeric_candidates(bins, node, self.binner.missing_bins[feature] >= 0)

    def best_split(self, ids, values, features, bounds):
        """Or None, and the features that offered any split."""
        node = Side(values.sum(axis=0).tolist(), len(values))
        unsplit = self.values_and_score(node, self.o.lambda_l2)[1]
        best, usable = None, set()
        for feature in sorted(features):
            for threshold, listed, left, l2 in self.candidates(
                feature, ids[:, feature], values, node
            ):
                if not self.meets_limits(left, node - left):
                    continue
                left_value, left_score = self.values_and_score(left, l2, *bounds)
                right_value, right_score = self.values_and_score(node - left, l2, *bounds)
                gain = left_score + right_score - unsplit
                wrong_way = self.signs[feature] * (right_value[0] - left_value[0]) < 0
                if gain > self.o.min_gain_to_split and not wrong_way:
                    usable.add(feature)
                    if best is None or gain > best.gain:
                        best = rowbin.Splits(
                            feature, threshold, listed, gain, None, None, left_value, right_value
                        )
        return best, usable

    def child_bounds(self, split, low, high):
        middle, sign = (split.left_value[0] + split.right_value[0]) / 2, self.signs[split.feature]
        lower, upper = (low, min(high, middle)), (max(low, middle), high)
        return {0: [(low, high)] * 2, 1: [lower, upper], -1: [upper, lower]}[sign]

    def grow(self, ids, values, rows, features):
        """The nodes as (split, [left, right]), the leaves, and the leaf of every row."""

        def leaf(rows, value, depth, features, bounds, slot):
            split, usable = self.best_split(ids[rows], values[rows], features, bounds)
            split = None if depth == self.o.max_depth else split
            return SimpleNamespace(**locals())

        root = Side(values[rows].sum(axis=0).tolist(), len(rows))
        value = self.values_and_score(root, self.o.lambda_l2)[0]
        leaves = [leaf(rows, value, 0, features, (-math.inf, math.inf), ([0], 0))]
        nodes, reached = [], np.zeros(len(ids), np.int32)
        while len(leaves) < self.o.num_leaves and any(one.split for one in leaves):
            gains = [one.split.gain if one.split else -math.inf for one in leaves]
            number = gains.index(max(gains))
            parent = leaves[number]
            split, (siblings, side) = parent.split, parent.slot
            siblings[side], children = len(nodes), [~number, ~len(leaves)]
            nodes.append((split, children))
            column = ids[:, split.feature]
            goes_left = (column <= split.threshold) | np.isin(column, split.left_bins)
            reached[(reached == number) & ~goes_left] = len(leaves)
            parts = parent.rows[goes_left[parent.rows]], parent.rows[~goes_left[parent.rows]]
            outputs = split.left_value, split.right_value
            bounds = self.child_bounds(split, *parent.bounds)
            leaves[number], right = (
                leaf(
                    parts[s], outputs[s], parent.depth + 1, parent.usable, bounds[s], (children, s)
                )
                for s in (0, 1)
            )
            leaves.append(right)
        return nodes, leaves, reached


def grow(
    grower, ids, gradients, hessians=None, rows=None, features=None, bound=None, total_rows=None
):
    """What `grower.grow` must give for the bin ids [rows, features]."""
    binner, o = grower.binner, grower.options
    columns = gradients.reshape(len(ids), -1)
    weights = np.ones(len(ids)) if hessians is None else hessians
    values = np.c_[columns, np.broadcast_to(weights.reshape(len(ids), -1), columns.shape)]
    values = rounded(values, bound, total_rows or len(ids))
    nodes, leaves, reached = Reference(binner, o).grow(
        ids,
        values,
        np.arange(len(ids)) if rows is None else rows,
        range(binner.features) if features is None else np.flatnonzero(features),
    )
    size, width = o["num_leaves"], o["max_cat_threshold"] if binner.is_categorical.any() else 1
    indices = [np.full((size - 1, *last), -1, np.int32) for last in ((), (), (width,), (), ())]
    by_leaf = np.zeros((size, *gradients.shape[1:])), np.zeros(size), np.zeros(size, np.int64)
    tree = rowbin.Tree(*indices, np.zeros(size - 1), *by_leaf)
    for at, (split, children) in enumerate(nodes):
        tree.feature[at], tree.threshold[at], tree.gain[at] = (
            split.feature,
            split.threshold,
            split.gain,
        )
        tree.left_bins[at, : len(split.left_bins)] = split.left_bins
        tree.left[at], tree.right[at] = children
    for at, leaf in enumerate(leaves):
        tree.value.reshape(size, -1)[at] = np.multiply(leaf.value, o["learning_rate"])
        tree.hessian[at] = Side(values[leaf.rows].sum(axis=0).tolist(), 0).hessian
        tree.rows[at] = len(leaf.rows)
    return tree, reached
