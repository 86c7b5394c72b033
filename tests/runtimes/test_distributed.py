"""Each test runs a function of ranks.py on 1, 2 or 3 processes that talk over 127.0.0.1."""

import multiprocessing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from tree_cases import assert_same_growth, seeded

import rowbin

ROWS = 600
CUTS = {"one": [], "uneven": [7], "first empty": [0, 450], "middle empty": [301, 301]}
by_cuts = pytest.mark.parametrize("cuts", CUTS.values(), ids=CUTS)


@pytest.fixture(scope="module")
def on_ranks(tmp_path_factory):
    """Calls a function with each rank's own arguments, and gives each rank's result or error."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parent)
        import ranks

        def run(function, arguments, backend="gloo"):
            store = tmp_path_factory.mktemp("group") / "store"
            world = len(arguments)
            jobs = [
                (backend, store, rank, world, function, arguments[rank]) for rank in range(world)
            ]
            return pool.starmap_async(ranks.run, jobs, chunksize=1).get(timeout=300)

        with multiprocessing.get_context("spawn").Pool(3) as pool:
            yield run


@pytest.fixture(scope="module")
def features():
    random = np.random.default_rng(0)
    features = random.normal(size=(ROWS, 4)) * (random.random((ROWS, 4)) < 0.6)
    features[:, 2] = random.integers(0, 9, ROWS)
    features[-40:, 3] = np.nan
    return features


@pytest.fixture(scope="module")
def values():
    """So spread out that a sum in floats, or on another scale, would differ."""
    values = np.random.default_rng(1).lognormal(0, 6, (ROWS, 2)) * [1, -1]
    return values.astype(np.float32)


def spans(cuts):
    return [slice(start, end) for start, end in zip([0, *cuts], [*cuts, ROWS], strict=True)]


def assert_same_binner(binners, expected):
    for binner in binners:
        assert isinstance(binner, rowbin.Binner), binner
        np.testing.assert_equal(binner.state(), expected.state())


@by_cuts
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def test_fit_equals_one_process(on_ranks, features, kind, cuts):
    for sampling in ({}, {"sample_rows": 100, "seed": 5, "absent": "missing"}):
        options = {"max_bin": 20, "categorical": [2], **sampling}
        binners = on_ranks("fit", [(kind(features[span]), options) for span in spans(cuts)])
        assert_same_binner(binners, rowbin.Binner.fit(kind(features), **options))


def test_fit_merges_the_categories_of_frames(on_ranks, features):
    colours = ["red"] * 200 + [None] * 200 + ["blue", "green"] * 100
    frame = pd.DataFrame({"size": features[:, 0], "colour": colours})
    shards = [frame[:200], frame[200:400].assign(colour=np.nan), frame[400:]]
    binners = on_ranks("fit", [(shard, {"sample_rows": 90}) for shard in shards])
    assert_same_binner(binners, rowbin.Binner.fit(frame, sample_rows=90))
    assert binners[0].category_names("colour") == ("blue", "green", "red")


def test_fit_merges_ids_that_need_names_on_one_rank(on_ranks):
    frame = pd.DataFrame({"id": [10, 9] * 200 + [2**60 + 1, 2**60] * 100, "zip": [7, 3] * 300})
    options = {"categorical": ["id", "zip"]}
    binners = on_ranks("fit", [(frame[at : at + 200], options) for at in (0, 200, 400)])
    assert_same_binner(binners, rowbin.Binner.fit(frame, **options))
    assert binners[0].category_names("id") == ("9", "10", str(2**60), str(2**60 + 1))


@by_cuts
@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_histograms_equal_one_process(on_ranks, features, values, layout, cuts):
    binner = rowbin.Binner.fit(features)
    node_ids = np.arange(ROWS) // 150 - 1

    def calls(span):
        return [
            {"counts": True, "features": [True, False, True, True]},
            {"node_ids": node_ids[span], "nodes": 3, "dtype": "float32"},
            {"rows": np.flatnonzero(node_ids[span] == 1), "total_rows": 2**30},
            {"bound": 1e15, "total_rows": ROWS, "unchecked": True},
        ]

    whole = binner.transform(features, layout=layout)
    expected = [whole.histogram(values, **call) for call in calls(slice(None))]
    shards = [
        (binner.transform(features[s], layout=layout), values[s], calls(s)) for s in spans(cuts)
    ]
    for results in on_ranks("histograms", shards):
        for sums, answer in zip(results, expected, strict=True):
            assert_array_equal(sums, answer, strict=True)


@by_cuts
def test_channels_that_lie_apart_equal_stacked_ones(on_ranks, features, values, cuts):
    binner = rowbin.Binner.fit(features)
    expected = binner.transform(features).histogram(values)
    shards = [
        (binner.transform(features[s]), None, [{"channels": list(values[s].T.copy())}])
        for s in spans(cuts)
    ]
    for (sums,) in on_ranks("histograms", shards):
        assert_array_equal(sums, expected, strict=True)


def test_a_subgroup_leaves_other_ranks_out(on_ranks, features, values):
    shards = [(features[span], values[span]) for span in spans([100, 350])]
    outsider, *members = on_ranks("without_rank_0", shards)
    whole = rowbin.Binner.fit(features[100:]).transform(features[100:])
    assert outsider is None
    for sums in members:
        assert_array_equal(sums, whole.histogram(values[100:]), strict=True)


def assert_all_raise(errors, kind, *words):
    for error in errors:
        assert isinstance(error, kind), error
        assert all(word in str(error) for word in words), error


def test_bad_features_on_one_rank_raise_on_all(on_ranks, features):
    too_wide = sparse.csr_array(([1.0, 2, 3], [0, 1, 4], [0, 1, 3]), shape=(2, 4))
    good = sparse.csr_array(features)
    for bad, kind, *words in (
        (too_wide, ValueError, "on rank 1: ", "row 1"),
        (features[:, 0], ValueError, "on rank 1: X has shape [600]"),
        ("text", TypeError, "on rank 1: X is "),
        (good[:, :3], ValueError, "features: 4 on rank 0, but 3 on rank 1"),
        (features, TypeError, "sparse on some ranks"),
    ):
        assert_all_raise(on_ranks("fit", [(x, {}) for x in (good, bad, good)]), kind, *words)
    assert_all_raise(on_ranks("fit", [(features[:0], {})] * 2), ValueError, "row")
    assert_all_raise(on_ranks("fit", [(good, {"seed": s}) for s in (1, 2)]), ValueError, "seed")


def test_bad_histogram_arguments_on_one_rank_raise_on_all(on_ranks, features, values):
    bins = rowbin.Binner.fit(features).transform(features)
    with_nan = values.copy()
    with_nan[17, 1] = np.nan
    scale = {"bound": 1e15, "total_rows": 1800}
    for common, bad_values, bad_options, kind, *words in (
        ({}, with_nan, {}, ValueError, "on rank 2: ", "17"),
        (scale, with_nan, {}, ValueError, "on rank 2: ", "17"),
        ({}, values.astype(np.float64), {}, TypeError, "on rank 2: ", "float64"),
        ({}, values[:, :1], {}, ValueError, "channels: 2 on rank 0, but 1 on rank 2"),
        ({}, None, {"channels": list(with_nan.T)}, ValueError, "on rank 2: channels[1]", "17"),
        ({}, None, {}, TypeError, "on rank 2: ", "either values or channels"),
        ({}, values, {"rows": [ROWS]}, ValueError, "on rank 2: ", "600"),
        ({}, values, {"dtype": "int32"}, TypeError, "on rank 2: dtype is int32"),
        ({}, values, {"node_ids": [0] * ROWS}, ValueError, "on rank 2: node_ids needs nodes="),
        ({}, values, {"counts": True}, ValueError, "ranks differ in the histogram's shape"),
        (scale, values, {"bound": 1e16}, ValueError, "ranks differ", "bound"),
    ):
        shards = [(bins, values, [common])] * 2 + [(bins, bad_values, [common | bad_options])]
        assert_all_raise(on_ranks("histograms", shards), kind, *words)


def test_together_spreads_any_error(on_ranks):
    assert on_ranks("divide", [(1,), (2,)]) == [1, 0.5]
    assert_all_raise(on_ranks("divide", [(1,), (0,)]), RuntimeError, "on rank 1: division by zero")


@pytest.mark.gpu
@pytest.mark.parametrize(("backend", "cuts"), [("nccl", []), ("gloo", [7])])
def test_shards_on_a_gpu(on_ranks, features, values, backend, cuts):
    binner = rowbin.Binner.fit(features, sample_rows=100)
    expected = binner.transform(features).histogram(values, counts=True)
    shards = [(features[span], values[span]) for span in spans(cuts)]
    for binners, sums in on_ranks("on_the_gpu", shards, backend):
        assert_same_binner(binners, binner)
        assert_array_equal(sums, expected, strict=True)


@pytest.fixture(scope="module")
def two_shards(features, values):
    """Each rank's bins and one channel of values, and their whole histogram."""
    binner = rowbin.Binner.fit(features)
    shards = [(binner.transform(features[s]), values[s, 0].copy()) for s in spans([250])]
    return shards, binner.transform(features).histogram(values[:, 0])


def test_float32_sums_are_of_the_values_kind(on_ranks, two_shards):
    shards, expected = two_shards
    for results in on_ranks("of_other_arrays", shards):
        assert isinstance(results, list), results
        for is_of_their_kind, sums in results:
            assert is_of_their_kind
            assert_array_equal(sums, expected.astype(np.float32), strict=True)


def test_a_functional_collectives_result_is_waited_for(on_ranks):
    assert on_ranks("winner_of_a_pending_sum", [([9.0, 3, 0, 2],), ([9.0, 0, 3, 2],)]) == [2, 2]


@pytest.mark.gpu
@pytest.mark.parametrize("runtime", ["torch", "cupy", "jax", "rowbin"])
def test_the_total_is_ready_on_every_runtimes_stream(on_ranks, two_shards, runtime):
    shards, expected = two_shards

    def totals(dtype, waits):
        results = on_ranks("late_totals", [(runtime, *shard, dtype, waits) for shard in shards])
        assert all(isinstance(sums, np.ndarray) for sums in results), results
        return results

    for dtype in ("float64", "float32"):
        for sums in totals(dtype, waits=True):
            assert_array_equal(sums, expected.astype(dtype), strict=True)
    if runtime != "torch":  # whose own stream the collective is on
        controls = (sums for _ in range(4) for sums in totals("float64", waits=False))
        assert not all(np.array_equal(sums, expected) for sums in controls)


def shard_of(case, span, **more):
    """A call of `grow` on some of a case's rows. Layouts differ between ranks."""
    arguments = case.arguments | more
    arguments |= {
        name: arguments[name][span] for name in arguments.keys() & {"gradients", "hessians"}
    }
    if (rows := case.arguments.get("rows")) is not None:
        arguments["rows"] = rows[(rows >= span.start) & (rows < span.stop)] - span.start
    layout = "sparse" if span.start else "dense"
    return case.grower, case.grower.binner.transform(case.x[span], layout=layout), arguments


@pytest.fixture(scope="module")
def tree_cases():
    """Each with the reference's tree, except the last, whose features are drawn."""
    cases = [seeded(seed, rows=ROWS) for seed in range(12)]
    drawing = seeded(12, rows=ROWS, feature_fraction_bynode=0.5)
    drawing.arguments["seed"] = 9
    return [*((case, case.expected()) for case in cases), (drawing, drawing.grow())]


def assert_shards_grow(on_ranks, tree_cases, cuts, *where, backend="gloo"):
    def calls(span):
        caps = [None, 1 if span.stop == ROWS else 10**9] * len(tree_cases)
        return [shard_of(c, span, histogram_bytes=caps[at]) for at, (c, _) in enumerate(tree_cases)]

    results = on_ranks("trees", [(calls(span), *where) for span in spans(cuts)], backend)
    for span, outcomes in zip(spans(cuts), results, strict=True):
        for grown, (_, (tree, leaves)) in zip(outcomes, tree_cases, strict=True):
            assert isinstance(grown, tuple), grown
            assert_same_growth(grown, (tree, leaves[span]))


@by_cuts
def test_trees_equal_the_reference(on_ranks, tree_cases, cuts):
    assert_shards_grow(on_ranks, tree_cases, cuts)


@pytest.mark.gpu
@pytest.mark.parametrize("runtime", ["torch", "cupy", "jax"])
@pytest.mark.parametrize(("backend", "cuts"), [("nccl", []), ("gloo", [0, 450])])
def test_trees_on_a_gpu(on_ranks, tree_cases, backend, cuts, runtime):
    assert_shards_grow(on_ranks, tree_cases[-4:], cuts, "cuda", runtime, backend=backend)


def test_bad_input_for_a_tree_on_one_rank_raises_on_all(on_ranks, features):
    binner, ones = rowbin.Binner.fit(features), np.ones(ROWS, np.float32)
    grower, bins = rowbin.Grower(binner), binner.transform(features)
    spoiled = np.where(np.arange(ROWS) == 17, np.float32(np.nan), ones)
    other_bins = rowbin.Binner.fit(features, max_bin=5).transform(features)
    faults = [
        ({}, {"gradients": spoiled}, ValueError, "on rank 1: gradients", "17"),
        ({"bound": 1.0}, {"gradients": spoiled}, ValueError, "on rank 1: gradients", "17"),
        ({}, {"hessians": -ones}, ValueError, "on rank 1: hessians"),
        ({}, {"hessians": ones[:9]}, ValueError, "on rank 1: hessians"),
        ({}, {"rows": [ROWS]}, ValueError, "on rank 1: rows", "600"),
        ({}, {"scores": np.ones(ROWS, int)}, TypeError, "on rank 1: scores"),
        ({}, {"leaves": 3}, TypeError, "on rank 1: ", "leaves"),
        ({}, {"bins": other_bins}, ValueError, "on rank 1: ", "binner"),
        ({}, {"grower": rowbin.Grower(binner, lambda_l2=1)}, ValueError, "growers", "lambda_l2"),
        ({}, {"gradients": np.c_[ones, ones]}, ValueError, "ranks differ in their outputs"),
        ({}, {"features": [True] * 4}, ValueError, "ranks differ in features"),
        ({}, {"seed": 1}, ValueError, "ranks differ in seed"),
    ]

    def call(arguments):
        arguments = {"grower": grower, "bins": bins, "gradients": ones} | arguments
        return arguments.pop("grower"), arguments.pop("bins"), arguments

    good = [call(common) for common, *_ in faults]
    results = on_ranks("trees", [(good,), ([call(c | bad) for c, bad, *_ in faults],), (good,)])
    for errors, (_, _, kind, *words) in zip(zip(*results, strict=True), faults, strict=True):
        assert_all_raise(errors, kind, *words)
