"""Trees against the LightGBM package's own, and forests in its hands."""

import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tree_cases import CATEGORICAL, boosted, seeded, table

import rowbin

lightgbm = pytest.importorskip("lightgbm")

PLAIN = {"enable_bundle": False, "feature_pre_filter": False, "num_threads": 1, "verbose": -1}
CASES = int(os.environ.get("LIGHTGBM_CASES", "100"))


def lightgbms_tree(case):
    given, rows = case.arguments, case.arguments.get("rows", slice(None))
    options = {name: value for name, value in case.grower.options.items() if value is not None}
    del options["exact_counts"]
    x = np.where(given.get("features", True), case.x, 0)
    sums = given["gradients"][rows], given.get("hessians", np.ones(len(x)))[rows]
    params = PLAIN | options | {"max_bin": case.max_bin, "objective": lambda *_: sums}
    whole = lightgbm.Dataset(
        x, params=PLAIN | {"max_bin": case.max_bin}, categorical_feature=case.categorical
    )
    listed = lightgbm.Dataset(x[rows], reference=whole, categorical_feature=case.categorical)
    return lightgbm.train(params, listed, 1), x[rows]


def agrees(case):
    booster, x = lightgbms_tree(case)
    tree, leaves = case.grow()
    ours = tree.value[leaves][case.arguments.get("rows", slice(None))]
    if tree.feature[0] < 0:
        ours[:] = 0
    return np.allclose(ours, booster.predict(x), rtol=1e-9, atol=1e-12)


def test_nearly_all_trees_are_lightgbms():
    """docs/trees.md explains the others."""
    others = [seed for seed in range(CASES) if not agrees(seeded(seed, like_lightgbm=True))]
    assert len(others) <= 0.05 * CASES, others


def test_the_test_loss_is_lightgbms(shared_data):
    train, test = (
        np.loadtxt(shared_data / "binary" / f"binary.{part}") for part in ("train", "test")
    )
    x, y = train[:, 1:], train[:, 0]
    binner, start = rowbin.Binner.fit(x), np.log(y.mean() / (1 - y.mean()))
    grower, bins, scores, trees = (
        rowbin.Grower(binner),
        binner.transform(x),
        np.full(len(y), start),
        [],
    )
    for _ in range(100):
        p = 1 / (1 + np.exp(-scores))
        trees.append(
            grower.grow(bins, np.float32(p - y), np.float32(p * (1 - p)), scores=scores)[0]
        )
    booster = lightgbm.train(PLAIN | {"objective": "binary"}, lightgbm.Dataset(x, y), 100)
    ours = rowbin.Forest(binner, trees, init_score=start).predict(test[:, 1:])
    theirs = booster.predict(test[:, 1:], raw_score=True)
    losses = [np.mean(np.logaddexp(0, raw) - test[:, 0] * raw) for raw in (ours, theirs)]
    assert abs(losses[0] - losses[1]) < 0.002, losses


def exported(forest):
    return lightgbm.Booster(model_str=forest.to_lightgbm())


def awkward_rows(binner):
    """Every edge and its neighbours, unseen categories, NaN and infinities, in every column."""
    edges = binner.state()["binner_edges"]
    edges = edges[edges != -np.float32(1e-35)]  # which LightGBM bins as negative, and predicts as 0
    values = np.r_[
        edges, np.nextafter(edges, np.inf), [np.nan, np.inf, -np.inf, -3, 777, 2**31] * 20
    ]
    return np.random.default_rng(1).choice(values, (4000, binner.features))


@pytest.mark.parametrize("classes", [1, 3])
def test_an_export_predicts_the_same(classes):
    x, target = table(np.random.default_rng(0), 2000)
    x[:100, 9] = np.inf
    binner = rowbin.Binner.fit(x, max_bin=15, categorical=CATEGORICAL)
    targets = np.sin(target[:, None] + np.arange(classes)) + np.isinf(x[:, 9:])
    forest, _ = boosted(x, targets, binner, 12, init_score=np.arange(classes) + 0.3)
    booster, x = exported(forest), np.r_[x, awkward_rows(binner)]
    assert_array_equal(booster.predict(x), forest.predict(x))
    assert_array_equal(booster.predict(x, pred_leaf=True), forest.leaves(x))
    shares = booster.predict(x[:50], pred_contrib=True).reshape(50, classes, -1)
    assert_allclose(shares.sum(axis=2).squeeze(), forest.predict(x[:50]), atol=1e-9)
    assert len(booster.dump_model()["tree_info"]) == 12 * classes
    for count in 0, 4:
        fewer = rowbin.Forest(binner, forest.trees[:count], classes=classes, init_score=0.5)
        assert_array_equal(exported(fewer).predict(x), fewer.predict(x))


def test_an_export_reads_frames():
    pd = pytest.importorskip("pandas")
    cities = pd.Categorical(["Oslo", 'São "Paulo"\n', "Lima", None] * 100)
    frame = pd.DataFrame({"größe in\nm": np.arange(400.0) % 7, "home town": cities})
    forest, _ = boosted(frame, cities.codes + np.arange(400) % 7, rowbin.Binner.fit(frame), 20)
    booster = exported(forest)
    later = frame[:3].assign(**{"home town": pd.Categorical(['São "Paulo"\n', "Bern", "Oslo"])})
    assert booster.feature_name() == ["größe_in_m", "home_town"]
    assert_array_equal(booster.predict(later), forest.predict(later))


def stump(feature, threshold, listed):
    return rowbin.Tree([feature], [threshold], [listed], [~1], [~0], value=[1.0, 2.0])


def test_trees_made_by_hand_are_exported_or_refused():
    x = np.array([[1, 2, 3, np.nan], [0, 40, 2**21, 40]]).T.repeat(5, axis=0)
    binner = rowbin.Binner.fit(x, categorical=[1])
    x, nan_bin = awkward_rows(binner), binner.missing_bins[0]
    gapped = rowbin.Tree.from_levels(
        [rowbin.Splits([-1], [-1], [[-1]]), rowbin.Splits([0, 0], [1, 1], [[-1]] * 2)], [1, 2, 3, 4]
    )
    for tree in (
        *(stump(0, threshold, [nan_bin]) for threshold in range(-1, nan_bin + 1)),
        stump(0, -1, [-1]),
        stump(0, 0, [1, 2]),
        stump(1, -1, [1, 2]),
        stump(1, 1, [3]),
        stump(1, -1, [-1]),
        gapped,
    ):
        forest = rowbin.Forest(binner, [tree])
        assert_array_equal(exported(forest).predict(x), forest.predict(x))
    for tree, message in (
        (stump(0, 0, [2]), "tree 0: it splits numeric feature 0 at node 0 by no threshold"),
        (stump(1, -1, [3]), "category 2097152 of feature 1"),
        (stump(0, 0, [-1])._replace(left=[~0]), "two ways to leaf 0"),
    ):
        with pytest.raises(ValueError, match=message):
            rowbin.Forest(binner, [tree]).to_lightgbm()
