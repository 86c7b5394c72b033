"""best_first, ndcg and lambdarank. tests/c holds them against their definitions."""

import itertools

import numpy as np
import pytest
from arrays import assert_same, host, on

import rowbin


def queries(sizes, seed=0):
    """Scores with ties, labels from 0 to 4, and offsets."""
    random, offsets = np.random.default_rng(seed), np.r_[0, np.cumsum(sizes)].astype(np.int64)
    scores = random.normal(size=offsets[-1]).round(1)
    return scores, random.integers(0, 5, offsets[-1]).astype(np.float32), offsets


def test_best_first(device):
    x, offsets = on(device, np.float32([1, 5, 5, 2, np.nan])), [0, 3, 3, 5]
    assert_same(rowbin.best_first(x, offsets=offsets), np.int64([1, 2, 0, 4, 3]))
    top = rowbin.best_first(x, offsets=offsets, top=2, dtype=np.int32)
    assert_same(top, np.int32([[1, 2], [-1, -1], [4, 3]]))
    assert_same(top[:, 0], rowbin.argmax(x, offsets=offsets, dtype=np.int32))
    assert type(top) is type(x)
    with pytest.raises(ValueError, match=r"out has shape \[3, 2\], but must have \[3, 1\]"):
        rowbin.best_first(x, offsets=offsets, top=1, out=top)


def test_best_first_tells_apart_integers_that_no_float_can(device):
    x = on(device, np.uint64([2**64 - 2, 0, 2**64 - 1, 2**63]))
    assert_same(rowbin.best_first(x, offsets=[0, 4]), np.int64([2, 0, 3, 1]))


def test_no_rows_and_no_queries(device):
    nothing = on(device, np.zeros(0))
    assert_same(rowbin.best_first(nothing, offsets=[0, 0], top=1), np.int64([[-1]]))
    assert_same(rowbin.ndcg(nothing, nothing, [0, 0, 0], at=3), np.ones((2, 1)))
    assert_same(rowbin.ndcg(nothing, nothing, [0]), np.ones((0, 4)))
    assert_same(rowbin.lambdarank(nothing, nothing, [0])[0], np.zeros(0, np.float32))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truncation": 0}, "truncation is 0"),
        ({"sigmoid": 0}, "sigmoid is 0"),
        ({"gains": []}, "gains is empty"),
        ({"gains": [0, 1]}, r"labels\[1\] is 2, but must be a whole number from 0 to 1"),
    ],
)
def test_a_zero_or_an_empty_list_does_not_pass_for_the_default(options, message):
    with pytest.raises(ValueError, match=message):
        rowbin.lambdarank([0.5, 1.5], [0, 2], [0, 2], **options)


def test_scores_as_far_apart_as_floats_can_be_give_finite_gradients(device):
    scores = on(device, np.array([1.7e308, -1.7e308]))
    assert not np.any([host(part) for part in rowbin.lambdarank(scores, [0, 1], [0, 2])])
    gradients, _ = rowbin.lambdarank(scores, [0, 1], [0, 2], norm=False)
    np.testing.assert_allclose(host(gradients), np.array([1, -1]) * (1 - 1 / np.log2(3)), 1e-6)


def test_a_query_does_not_depend_on_its_neighbours(device):
    scores, labels, offsets = queries([7, 0, 3000, 130, 1100])
    whole = rowbin.lambdarank(on(device, scores), on(device, labels), on(device, offsets))
    for begin, end in itertools.pairwise(offsets[2:]):
        part = on(device, scores[begin:end]), on(device, labels[begin:end]), [0, end - begin]
        for alone, among in zip(rowbin.lambdarank(*part), whole, strict=True):
            assert_same(alone, among[begin:end])


def test_metadata_supplies_labels_queries_and_weights(device):
    scores, labels, offsets = queries([5, 0, 40, 9])
    weights = np.linspace(1, 3, len(scores), dtype=np.float32)
    meta = rowbin.Metadata(len(scores), label=labels, device=device)
    with pytest.raises(rowbin.StateError, match="needs queries"):
        meta.ndcg(on(device, scores))
    meta.set_query(offsets)
    each = rowbin.ndcg(scores, labels, offsets, at=[2, 7])
    np.testing.assert_allclose(host(meta.ndcg(on(device, scores), at=[2, 7])), each.mean(0))
    meta.set_weight(weights)
    mean = np.average(each, 0, host(meta.query_weight).astype(np.float64))
    np.testing.assert_allclose(host(meta.ndcg(on(device, scores), at=[2, 7])), mean)
    wanted = rowbin.lambdarank(scores, labels, offsets, weights=weights, truncation=3)
    assert_same(meta.lambdarank(on(device, scores), truncation=3)[1], wanted[1])


@pytest.mark.gpu
@pytest.mark.parametrize("options", [{}, {"truncation": 70, "sigmoid": 0.3, "norm": False}])
def test_both_builds_give_the_same_bits(options):
    sizes = np.r_[np.arange(300), 1_000_000, 0, np.arange(1000, 3000, 171), np.ones(40_000, int)]
    scores, labels, offsets = queries(sizes)
    scores[::3] += np.random.default_rng(1).normal(size=len(scores[::3])) * 30

    def results(scores, labels, offsets):
        ordered = rowbin.best_first(scores, offsets=offsets), rowbin.ndcg(scores, labels, offsets)
        return *ordered, *rowbin.lambdarank(scores, labels, offsets, **options)

    on_gpu = results(*(on("cuda", array) for array in (scores, labels, offsets)))
    for ours, theirs in zip(on_gpu, results(scores, labels, offsets), strict=True):
        assert_same(host(ours).view(np.uint8), theirs.view(np.uint8))


# ---- Beside LightGBM ----

SETTINGS = [
    ({}, {}),
    (
        {"truncation": 4, "sigmoid": 2.0, "norm": False, "gains": [0, 1, 1.5, 8, 9]},
        {
            "lambdarank_truncation_level": 4,
            "sigmoid": 2.0,
            "lambdarank_norm": False,
            "label_gain": [0, 1, 1.5, 8, 9],
        },
    ),
]


@pytest.mark.parametrize(("ours", "theirs"), SETTINGS)
def test_gradients_and_ndcg_are_lightgbms(ours, theirs):
    """A tree with a leaf for every row or two shows LightGBM's gradients and hessians."""
    lightgbm = pytest.importorskip("lightgbm")
    sizes = [2, 45, 12, 1, 30, 70]
    scores, labels, offsets = queries(sizes)
    scores[offsets[2] : offsets[3]] = 1
    labels[[0, 1, offsets[3]]] = 0, 3, 1
    rows = len(scores)
    weights = np.linspace(0.5, 2, rows, dtype=np.float32)
    meta = rowbin.Metadata(rows, label=labels, weight=weights, query_boundaries=offsets)
    gradients, hessians = meta.lambdarank(scores, **ours)
    settings = {"objective": "lambdarank", "num_threads": 1, "verbose": -1, **theirs}
    settings |= {"min_data_in_bin": 1, "min_data_in_leaf": 0, "min_sum_hessian_in_leaf": 1e-6}
    settings |= {"num_leaves": 2 * rows, "eval_at": [1, 3, 5, 10]}
    data = lightgbm.Dataset(
        np.arange(rows)[:, None],
        labels,
        weight=weights,
        group=sizes,
        init_score=scores,
        params=settings,
    )
    booster = lightgbm.Booster(settings, data)
    wanted = [figure for _, _, figure, *_ in booster.eval_train()]
    np.testing.assert_allclose(meta.ndcg(scores, gains=ours.get("gains")), wanted, 1e-6)

    booster.update()
    leaves = booster.predict(np.arange(rows)[:, None], pred_leaf=True).ravel()
    tree = booster.trees_to_dataframe().query("split_feature.isna()").set_index("node_index")
    tree = tree.loc[[f"0-L{leaf}" for leaf in range(leaves.max() + 1)]]
    assert len(tree) > rows / 2
    np.testing.assert_allclose(np.bincount(leaves, hessians), tree.weight, 1e-3, 1e-6)
    np.testing.assert_allclose(
        np.bincount(leaves, gradients), -10 * tree.value * tree.weight, 1e-3, 1e-5
    )
