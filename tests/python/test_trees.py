"""Splits and trees that users make themselves."""

import numpy as np
import pytest
from arrays import assert_same, host, on
from tree_cases import assert_same_fields

import rowbin

IDS = np.array([[a, b] for a in range(4) for b in range(3)])
# Feature 0 up to bin 1 is leaf 2. Of the rest, bins 0 and 2 of feature 1 are leaf 0.
TREE = rowbin.Tree([0, 1], [1, -1], [[-1, -1], [0, 2]], [~2, ~0], [1, ~1], value=[0.5, 1.5, 2.5])
LEAVES = np.int32(np.where(IDS[:, 0] <= 1, 2, IDS[:, 1] == 1))
STUMP = rowbin.Tree([1], [0], [[-1]], [~0], [~1], value=[-1.0, 1.0])
BINNER = rowbin.Binner.from_edges([[0, 1, 2], [0, 1]])


@pytest.fixture(params=["dense", "sparse"])
def bins(request, device):
    return BINNER.transform(IDS, layout=request.param, device=device)


def placed(device, arrays):
    def place(name, given):
        return on(device, np.array(given, float if name == "value" else np.int32))

    fields = arrays._asdict().items()
    return type(arrays)(**{name: place(name, given) for name, given in fields if given is not None})


def test_a_tree_of_lists_or_arrays_routes_rows(device, bins):
    for tree in TREE, placed(device, TREE):
        assert_same(bins.leaves(tree), LEAVES)
        assert_same(bins.predict(tree), LEAVES + 0.5)
    assert_same(bins.leaves(TREE._replace(value=None)), LEAVES)
    vectors = TREE._replace(value=[[0.0, 1], [1, 2], [2, 3]])
    assert_same(bins.predict(vectors), LEAVES[:, None] + [0.0, 1])


def test_numpys_integers_are_narrowed():
    bins, tree = BINNER.transform(IDS), rowbin.Tree(*map(np.array, TREE[:5]))
    assert_same(bins.leaves(tree), LEAVES)
    with pytest.raises(ValueError, match="feature has 4294967296, which does not fit int32"):
        bins.leaves(tree._replace(feature=np.array([2**32, 1])))


def test_a_stack_is_padded_to_the_largest(device, bins):
    stacked = rowbin.stack(placed(device, tree) for tree in (STUMP, TREE, STUMP))
    assert all(type(array) is type(on(device, 0)) for array in stacked)
    assert host(stacked.left_bins).tolist() == [[[-1] * 2] * 2, TREE.left_bins, [[-1] * 2] * 2]
    assert host(stacked.value)[0].tolist() == [-1, 1, 0]
    stumps = np.where(IDS[:, 1] == 0, -1.0, 1)
    assert_same(bins.predict(stacked), 2 * stumps + LEAVES + 0.5)
    assert_same(bins.predict(stacked, classes=2), np.c_[2 * stumps, LEAVES + 0.5])
    assert_same(bins.leaves(stacked), np.int32(np.c_[stumps > 0, LEAVES, stumps > 0]))
    assert_same_fields(rowbin.stack([rowbin.stack([STUMP, TREE]), STUMP]), stacked)


def test_levels_make_the_tree_that_partition_follows(device, bins):
    levels = [
        rowbin.Splits([0], [1], [[-1]]),
        rowbin.Splits([-1, 1], [-1, -1], [[-1, -1], [0, 2]]),
        # The first splits a node that was passed over, and the second one that no row reaches.
        rowbin.Splits([0, 1, -1, -1], [0, 0, -1, -1], [[-1]] * 4),
    ]
    levels, rows, offsets = [placed(device, level) for level in levels], None, None
    for level in levels:
        rows, offsets = bins.partition(level, rows, offsets)
    assert_same(rows, np.int32([0, 1, 2, 3, 4, 5, 6, 8, 9, 11, 7, 10]))
    assert_same(offsets, np.int32([0, 3, 6, 6, 6, 10, 10, 12, 12]))
    tree = rowbin.Tree.from_levels(levels, on(device, np.arange(8.0) + 10))
    assert host(tree.feature).tolist() == [0, 1, 0, -1, -1, -1, -1]
    assert host(tree.value).tolist() == [10, 11, 0, 0, 14, 0, 16, 0]
    assert host(bins.leaves(tree)[rows]).tolist() == [0] * 3 + [1] * 3 + [4] * 4 + [6] * 2
    assert (host(bins.predict(rowbin.Tree.from_levels([], on(device, [7.0])))) == 7).all()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"feature": [0, 2]}, "feature"),
        ({"threshold": [4, -1]}, "threshold"),
        ({"left_bins": [[-1, -1], [0, 3]]}, "left_bins"),
        ({"left": [~2, 0]}, "left"),
        ({"left": [~3, ~0]}, "left"),
        ({"feature": [0, -1]}, "right"),
        ({"right": [1]}, "right"),
        ({"value": [1.0, 2.0]}, "value"),
    ],
    ids=str,
)
def test_a_bad_tree_is_refused(bins, fault, message):
    with pytest.raises(ValueError, match=message):
        bins.predict(TREE._replace(**fault))
    with pytest.raises(ValueError, match=message):
        rowbin.Forest(BINNER, [STUMP, TREE._replace(**fault)])


def test_what_cannot_be_arranged_is_named(bins):
    root = rowbin.Splits([0], [1], [[-1]])
    for call, kind, message in (
        (lambda: bins.predict([TREE]), TypeError, r"tree is a list, but must be a rowbin\.Tree"),
        (lambda: bins.predict(TREE, classes=0), ValueError, "classes is 0"),
        (lambda: bins.predict(TREE._replace(value=None)), TypeError, "value is None"),
        (lambda: bins.leaves(TREE._replace(left=None)), TypeError, "left is None"),
        (lambda: bins.partition(root._replace(feature=[2])), ValueError, "feature"),
        (lambda: bins.partition(root, [0, 1], [0, 1, 2]), ValueError, "feature"),
        (lambda: rowbin.stack([]), ValueError, "trees is empty"),
        (lambda: rowbin.stack([(TREE, LEAVES)]), TypeError, r"trees\[0\] is a tuple"),
        (lambda: rowbin.stack([STUMP._replace(left=[0.5])]), TypeError, "left is float64"),
        (lambda: rowbin.stack([STUMP._replace(feature=[2**32])]), ValueError, "does not fit"),
        (lambda: rowbin.stack([TREE, STUMP._replace(value=[[1], [2]])]), ValueError, "tree 1"),
        (lambda: rowbin.Tree.from_levels([root] * 2, [0] * 4), ValueError, r"splits\[1\]\.feature"),
        (lambda: rowbin.Tree.from_levels([root], [0] * 4), ValueError, r"values has shape \[4\]"),
    ):
        with pytest.raises(kind, match=message):
            call()


def test_histograms_take_channels_apart_and_a_mask(device, bins):
    values = np.float32(IDS * [1, -3])
    whole, channels = host(bins.histogram(on(device, values), counts=True)), [*on(device, values).T]
    assert_same(bins.histogram(channels=channels, counts=True), whole)
    masked = bins.histogram(channels=channels, features=[False, True], counts=True)
    assert_same(masked, whole * (np.arange(7) >= 4)[:, None])
    for bad in {}, {"values": values, "channels": channels}, {"channels": values}, {"channels": []}:
        with pytest.raises((TypeError, ValueError), match="channels"):
            bins.histogram(**bad)
