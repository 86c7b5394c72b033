"""Growers against a plain reference, their own steps, and bad input."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from arrays import assert_same, host, on
from tree_cases import Case, assert_same_growth, seeded

import rowbin

SEEDS = range(60)


@pytest.mark.parametrize("seed", SEEDS)
def test_trees_equal_the_reference(device, seed):
    case = seeded(seed)
    expected = case.expected()
    for layout in "dense", "sparse":
        for histogram_bytes in 1, 30_000, None:
            assert_same_growth(case.grow(device, layout, histogram_bytes=histogram_bytes), expected)
        assert_same_growth(case.grow(device, layout, unchecked=True), expected)


@pytest.mark.parametrize(("outputs", "max_bin"), [((), 700), ((1,), 700), ((127,), 8)])
def test_many_bins_categories_and_outputs(device, outputs, max_bin):
    random = np.random.default_rng(0)
    x = np.c_[random.normal(size=(2000, 2)), random.integers(0, max_bin // 2, 2000)]
    x[::9, 0] = np.nan
    binner = rowbin.Binner.fit(x, max_bin=max_bin, min_data_in_bin=1, categorical=[2])
    grower = rowbin.Grower(binner, num_leaves=5, cat_smooth=2, max_cat_threshold=300)
    gradients = np.float32(random.normal(size=(*outputs, 2000)) + np.sin(x[:, 2]) + x[:, 1]).T
    case = Case(x, max_bin, [2], grower, {"gradients": gradients})
    expected = case.expected()
    for layout in "dense", "sparse":
        assert_same_growth(case.grow(device, layout), expected)


@pytest.mark.parametrize("max_bin", [255, 258, 1024, 1025])
@pytest.mark.parametrize("options", [{}, {"lambda_l1": 1, "monotone_constraints": [0, 1, 0, 0]}])
def test_many_bins_of_numbers_alone(device, max_bin, options):
    random = np.random.default_rng(max_bin)
    x = np.c_[random.normal(size=(4000, 3)), random.integers(0, 3, 4000)]
    gradients = np.float32(random.normal(size=4000) + np.sin(3 * x[:, 0]) - x[:, 1] * x[:, 3])
    x[::9, 0] = np.nan
    binner = rowbin.Binner.fit(x, max_bin=max_bin, min_data_in_bin=1)
    assert len(binner.edges(1)) == max_bin
    case = Case(
        x, max_bin, [], rowbin.Grower(binner, num_leaves=9, **options), {"gradients": gradients}
    )
    expected = case.expected()
    for histogram_bytes in 1, None:
        assert_same_growth(case.grow(device, "dense", histogram_bytes=histogram_bytes), expected)


def test_the_cases_cover_every_option_and_kind_of_split():
    cases = [seeded(seed) for seed in SEEDS]
    defaults = rowbin.Grower(cases[0].grower.binner).options
    changed = {name for c in cases for name, v in c.grower.options.items() if v != defaults[name]}
    assert defaults.keys() - changed == {"feature_fraction_bynode"}
    kinds = set()
    for case in cases:
        tree = case.grow()[0]
        listed = np.minimum((tree.left_bins >= 0).sum(axis=1), 2)
        kinds |= set(zip(tree.feature >= 0, tree.threshold >= 0, listed, strict=True))
    assert kinds == {(0, 0, 0), (1, 1, 0), (1, 1, 1), (1, 0, 1), (1, 0, 2)}


IN_A_NEW_PROCESS = """
import pickle, sys
grown = [grower.grow(bins, **given) for grower, bins, given in pickle.load(sys.stdin.buffer)]
pickle.dump(grown, sys.stdout.buffer)
"""


@pytest.fixture(scope="module")
def large_cases():
    cases = [seeded(seed, rows=60_000, num_leaves=7) for seed in range(4)]
    return [(case, case.expected()) for case in cases]


@pytest.mark.parametrize("threads", ["1", "5"])
def test_threads_change_nothing(large_cases, threads):
    runs = [(*pair, layout) for pair in large_cases for layout in ("dense", "sparse")]
    jobs = [(case.grower, case.bins(layout=layout), case.arguments) for case, _, layout in runs]
    printed = subprocess.check_output(
        [sys.executable, "-c", IN_A_NEW_PROCESS],
        input=pickle.dumps(jobs),
        env=os.environ | {"ROWBIN_NUM_THREADS": threads},
    )
    for grown, (_, expected, _) in zip(pickle.loads(printed), runs, strict=True):
        assert_same_growth(grown, expected)


@pytest.mark.gpu
@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_many_blocks_change_nothing(large_cases, layout):
    for case, expected in large_cases:
        assert_same_growth(case.grow("cuda", layout), expected)


def grown_by_steps(case, device, layout):
    """Level by level, as the manual does it."""
    grower, bins, given, o = (
        case.grower,
        case.bins(device, layout),
        case.arguments,
        case.grower.options,
    )
    gradients = given["gradients"].reshape(len(case.x), -1)
    hessians = given.get("hessians", np.ones(len(case.x), np.float32)).reshape(len(case.x), -1)
    channels = [
        on(device, c) for c in np.c_[gradients, np.broadcast_to(hessians, gradients.shape)].T
    ]
    rounding = {name: given.get(name) for name in ("bound", "total_rows")}
    rows = on(device, given.get("rows", np.arange(len(case.x))))
    offsets, features = on(device, [0, len(rows)]), given.get("features", np.ones(10, bool))[None]
    signs = np.array(o["monotone_constraints"] or [0] * 10)
    levels, bounds, values = [], np.array([[-np.inf, np.inf]]), np.zeros((1, gradients.shape[1]))
    for _ in range(o["max_depth"]):
        sums = bins.histogram(
            channels=channels,
            features=on(device, features.any(axis=0)),
            rows=rows,
            node_offsets=offsets,
            counts=o["exact_counts"],
            **rounding,
        )
        limits = {"features": on(device, features), "bounds": on(device, bounds)}
        levels.append(grower.best_splits(sums, offsets[1:] - offsets[:-1], **limits))
        rows, offsets = bins.partition(levels[-1], rows, offsets)

        splits = rowbin.Splits(*map(host, levels[-1]))
        is_split, sides = splits.feature >= 0, np.stack([splits.left_value, splits.right_value], 1)
        values = np.where(is_split[:, None, None], sides, values[:, None]).reshape(
            2 * len(sides), -1
        )
        features, bounds = splits.usable.repeat(2, axis=0), bounds.repeat(2, axis=0)
        for node in np.flatnonzero(is_split & (signs[splits.feature] != 0)):
            lower, upper = [2 * node, 2 * node + 1][:: signs[splits.feature[node]]]
            bounds[lower, 1] = bounds[upper, 0] = sides[node].sum() / 2
    values = values.reshape(-1, *given["gradients"].shape[1:]) * o["learning_rate"]
    return bins, rowbin.Tree.from_levels(levels, on(device, values)), rows, offsets


@pytest.mark.parametrize("seed", range(4, 28))
def test_the_steps_give_the_same_tree(device, seed):
    case = seeded(seed, max_depth=4, num_leaves=16, min_gain_to_split=0.1)
    tree, _ = case.grow()
    assert tree.feature[0] >= 0
    bins, joined, rows, offsets = grown_by_steps(case, device, ["dense", "sparse"][seed % 2])
    assert_same(bins.predict(joined), case.bins().predict(tree))
    assert sorted(host(joined.gain)) == sorted(tree.gain)
    assert_same(
        bins.leaves(joined)[rows], np.arange(16, dtype=np.int32).repeat(np.diff(host(offsets)))
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(6))
def test_scores_and_leaves_follow_the_tree(device, seed, dtype):
    case = seeded(seed)
    before = case.arguments["gradients"].astype(dtype)
    scores = on(device, before.copy())
    tree, leaves = case.grow(device, scores=scores)
    assert_same(case.bins(device).leaves(tree), leaves)
    assert_same(case.bins(device).predict(tree), tree.value[leaves])
    assert_same(scores, (before + host(tree.value[leaves])).astype(dtype))


@pytest.fixture(scope="module")
def twins():
    """Eight equal features, so that a split is on the first that was drawn."""
    x = np.arange(512.0).repeat(8).reshape(-1, 8)
    return rowbin.Binner.fit(x), x, np.float32(x[:, 0] - 256)


def test_features_are_drawn_for_each_node(device, twins):
    binner, x, gradients = twins

    def grown(device, fraction, seed, num_leaves=16, **options):
        grower = rowbin.Grower(binner, feature_fraction_bynode=fraction, num_leaves=num_leaves)
        bins = binner.transform(x, device=device)
        return grower.grow(bins, on(device, gradients), seed=seed, **options)

    features = np.array([host(grown(device, 0.25, seed)[0].feature) for seed in range(40)])
    # The first of two drawn from eight is k with a chance of (7 - k) / 28.
    shares = np.bincount(features.ravel(), minlength=8) / features.size
    np.testing.assert_allclose(shares, np.arange(7, -1, -1) / 28, atol=0.06)
    assert len(np.unique(features, axis=0)) == 40
    assert all(len(set(tree)) > 1 for tree in features)
    assert (host(grown(device, 1.0, 3)[0].feature) == 0).all()
    assert (host(grown(device, 1e-9, 3)[0].feature) >= 0).all()
    assert_same(grown(device, 0.25, 3, num_leaves=6)[0].feature, features[3, :5])
    assert_same_growth(
        grown(device, 0.25, 2**64 - 1, histogram_bytes=1), grown("cpu", 0.25, 2**64 - 1)
    )
    allowed = on(device, np.arange(8) >= 5)
    assert host(grown(device, 0.25, 3, features=allowed)[0].feature).min() >= 5


def test_no_rows_give_one_leaf_of_zero(device, twins):
    binner, x, gradients = twins
    grower, bins = rowbin.Grower(binner), binner.transform(x, device=device)
    for tree, leaves in (
        grower.grow(bins, on(device, gradients), rows=[]),
        grower.grow(bins.take([]), on(device, gradients[:0])),
    ):
        assert (host(tree.feature) == -1).all()
        assert not any(host(array).any() for array in (tree.value, tree.rows, leaves))


def test_growers_pickle_and_are_equal_by_contents(twins):
    binner, x, gradients = twins
    grower = rowbin.Grower(binner, num_leaves=5, monotone_constraints={0: 1})
    copy = pickle.loads(pickle.dumps(grower))
    assert (copy, hash(copy)) == (grower, hash(grower))
    assert copy.options["monotone_constraints"] == (1, 0, 0, 0, 0, 0, 0, 0)
    assert copy != rowbin.Grower(binner, num_leaves=5)
    assert copy != rowbin.Grower(rowbin.Binner.fit(x, max_bin=9), **copy.options)
    assert repr(copy).endswith("num_leaves=5, monotone_constraints=(1, 0, 0, 0, 0, 0, 0, 0))")
    del grower
    assert copy.grow(binner.transform(x), gradients)[0].feature.tolist() == [1] * 4


ZERO_IS_NO_DEFAULT = [
    *("num_leaves", "max_depth", "learning_rate", "feature_fraction_bynode"),
    *("max_cat_threshold", "cat_smooth"),
]


def test_bad_options_are_named(twins):
    binner = twins[0]
    numbers = rowbin.Grower(binner).options.keys() - {"exact_counts", "monotone_constraints"}
    for name, value in (
        *((name, 0) for name in ZERO_IS_NO_DEFAULT),
        *((name, bad) for name in numbers for bad in (-1, np.nan, "1", np.ones(2))),
        *(("num_leaves", bad) for bad in (1, 131_073, 2**40, 2.5)),
        ("feature_fraction_bynode", 1.5),
        ("learning_rate", np.inf),
        *(("monotone_constraints", bad) for bad in ([1], [], [2] * 8, [0.5] * 8)),
    ):
        with pytest.raises((ValueError, TypeError), match=name):
            rowbin.Grower(binner, **{name: value})
    with pytest.raises(TypeError, match=r"binner is a ndarray, but must be a rowbin\.Binner"):
        rowbin.Grower(twins[1])


def test_bad_input_is_named_and_leaves_scores_alone(device, twins):
    binner, x, gradients = twins
    grower, bins = rowbin.Grower(binner), binner.transform(x, device=device)
    scores = on(device, np.ones(512))

    def spoiled(value):
        return np.where(np.arange(512) == 17, np.float32(value), abs(gradients))

    for bad, kind, message in (
        ({"gradients": spoiled(np.nan)}, ValueError, "gradients.*17"),
        ({"gradients": gradients[1:]}, ValueError, "gradients.*511"),
        ({"gradients": gradients.astype(float)}, TypeError, "gradients.*float64"),
        ({"gradients": np.zeros((512, 128), np.float32)}, ValueError, "128"),
        ({"hessians": spoiled(-1)}, ValueError, "hessians.*17"),
        ({"hessians": spoiled(np.inf)}, ValueError, "hessians.*17"),
        ({"rows": [0, 512]}, ValueError, "rows.*512"),
        ({"features": [True]}, ValueError, "features"),
        ({"features": list(range(8))}, TypeError, "features.*bool"),
        ({"bound": 100.0}, ValueError, "bound"),
        ({"seed": -1}, ValueError, "seed"),
        ({"total_rows": 0}, ValueError, "total_rows"),
        ({"histogram_bytes": 0}, ValueError, "histogram_bytes"),
        ({"scores": np.ones(5)}, ValueError, "scores"),
        ({"bins": x}, TypeError, "bins is a ndarray"),
        (
            {"bins": rowbin.Binner.fit(x, max_bin=9).transform(x, device=device)},
            ValueError,
            "binner",
        ),
    ):
        arguments = {"gradients": gradients} | bad
        arguments = {k: on(device, v) if type(v) is np.ndarray else v for k, v in arguments.items()}
        with pytest.raises(kind, match=message):
            grower.grow(**{"bins": bins, "scores": scores} | arguments)
    assert (host(scores) == 1).all()


def test_bad_histograms_are_named(device, twins):
    grower = rowbin.Grower(twins[0])
    sums = np.ones((2, twins[0].slots, 2))
    for bad, node_rows, options, message in (
        (sums[0], [9, 9], {}, "sums"),
        (sums[:, 1:], [9, 9], {}, "sums"),
        (sums[..., :1], [9, 9], {}, "channel"),
        (sums * np.nan, [9, 9], {}, "sums"),
        (sums, [9], {}, "node_rows"),
        (sums, [9, -1], {}, "node_rows"),
        (sums, [9, 9], {"bounds": [[0.0, 1.0]]}, "bounds"),
        (sums, [9, 9], {"features": [[True] * 8] * 3}, "features"),
    ):
        with pytest.raises(ValueError, match=message):
            grower.best_splits(on(device, bad), node_rows, **options)
