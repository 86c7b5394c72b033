"""Trees under torch's and JAX's compilers, against eager calls on NumPy's arrays."""

import functools
import gc

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from arrays import assert_same
from examples import numbers_printed_by
from tree_cases import CATEGORICAL, assert_same_fields, assert_same_growth, boosted, seeded, table

import rowbin
import rowbin.jax as rj
import rowbin.torch as rt

X, TARGET = table(np.random.default_rng(0), 600)
BINNER = rowbin.Binner.fit(X, max_bin=31, categorical=CATEGORICAL)
OPTIONS = {"num_leaves": 7, "max_depth": 4}
GROWER = rowbin.Grower(BINNER, **OPTIONS)
FOREST, SCORES = boosted(X, TARGET, BINNER, 3, **OPTIONS)


@pytest.fixture(params=["dense", "sparse"])
def bins(request, device):
    return BINNER.transform(X, layout=request.param, device=device)


@pytest.fixture
def x64(device):
    jax.config.update("jax_enable_x64", True)
    with jax.default_device(jax.devices(device)[0]):
        yield
    jax.config.update("jax_enable_x64", False)


def steps(module, grower, bins, gradients, hessians, features, node_rows):
    sums = module.histogram(bins, channels=[gradients, hessians], features=features)
    splits = module.best_splits(grower, sums, node_rows, features=features)
    tree, leaves = module.grow(grower, bins, gradients, hessians, features=features, seed=2**63 + 5)
    routed = *module.partition(bins, splits), module.leaves(bins, tree), module.predict(bins, tree)
    return splits, (tree, leaves), routed


class Eager:
    histogram, partition = rowbin.Bins.histogram, rowbin.Bins.partition
    predict, leaves = rowbin.Bins.predict, rowbin.Bins.leaves
    grow, best_splits = rowbin.Grower.grow, rowbin.Grower.best_splits


STEP_INPUTS = np.float32(TARGET), np.float32(abs(TARGET)), np.arange(10) != 4, np.array([len(X)])
SAMPLING = rowbin.Grower(BINNER, feature_fraction_bynode=0.5, **OPTIONS)


def assert_are_the_eager_steps(results):
    splits, grown, routed = steps(Eager, SAMPLING, BINNER.transform(X), *STEP_INPUTS)
    assert_same_fields(results[0], splits)
    assert_same_growth(results[1], grown)
    for ours, theirs in zip(results[2], routed, strict=True):
        assert_same(ours, theirs)


def test_every_step_in_torch(device, bins):
    inputs = [torch.tensor(array, device=device) for array in STEP_INPUTS]
    run = functools.partial(steps, rt)
    assert_are_the_eager_steps(steps(Eager, SAMPLING, bins, *inputs))
    for function in run, torch.compile(run, fullgraph=True, backend="aot_eager"):
        assert_are_the_eager_steps(function(SAMPLING, rt.from_bins(bins), *inputs))


def test_every_step_in_jax(x64, bins):
    inputs, run = [jnp.asarray(array) for array in STEP_INPUTS], functools.partial(steps, rj)
    assert_are_the_eager_steps(steps(Eager, SAMPLING, bins, *inputs))
    for function in run, jax.jit(run), jax.jit(run, static_argnums=0):
        assert_are_the_eager_steps(function(SAMPLING, rj.from_bins(bins), *inputs))


def one_round(grower, bins, scores, target, seed=0):
    tree, leaves = rt.grow(grower, bins, (scores - target).float(), seed=seed)
    return scores + tree.value[leaves], tree


def test_a_compiled_round_serves_any_seed_and_grower(device):
    torch.compiler.reset()
    compiled = torch.compile(one_round, fullgraph=True, backend="aot_eager")
    target, bins = (
        torch.tensor(TARGET, device=device),
        rt.from_bins(BINNER.transform(X, device=device)),
    )
    for seed in range(12):  # more than torch would compile anew
        grower = rowbin.Grower(BINNER, feature_fraction_bynode=0.5, lambda_l2=seed // 4)
        expected, _ = grower.grow(BINNER.transform(X), np.float32(-TARGET), seed=seed)
        assert_same_fields(compiled(grower, bins, target * 0, target, seed)[1], expected)


@pytest.mark.gpu
@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_a_round_is_one_cuda_graph(layout):
    bins = rt.from_bins(BINNER.transform(X, layout=layout, device="cuda"))
    target, graph = torch.tensor(TARGET, device="cuda"), torch.cuda.CUDAGraph()
    scores = torch.zeros_like(target)
    grower = rowbin.Grower(BINNER, **OPTIONS, max_delta_step=1e9)  # no other's
    one_round(grower, bins, scores, target)
    with torch.cuda.graph(graph):
        added, tree = one_round(grower, bins, scores, target)
        scores.copy_(added)
    del grower
    gc.collect()
    for expected in FOREST.trees:
        graph.replay()
        assert_same_fields(tree, expected)
    assert_same(scores, SCORES)


def test_boosting_is_one_scan_that_outlives_its_grower(x64, bins):
    def loss(scores):
        return jnp.sum((scores - TARGET) ** 2) / 2

    def boost(bins):
        grower = rowbin.Grower(BINNER, **OPTIONS, max_delta_step=1e8)  # equal to no other

        def add_tree(scores, _):
            tree, leaves = rj.grow(grower, bins, jnp.float32(jax.grad(loss)(scores)))
            return scores + tree.value[leaves], tree

        return jax.lax.scan(add_tree, jnp.zeros(len(X)), length=3)

    arrays = rj.from_bins(bins)
    compiled = jax.jit(boost).lower(arrays).compile()
    gc.collect()
    scores, trees = compiled(arrays)
    assert_same(scores, SCORES)
    assert_same_fields(trees, rowbin.stack(FOREST.trees))
    assert_same(rj.predict(arrays, trees), SCORES)
    assert_same(rowbin.Forest(BINNER, trees).predict(X), SCORES)


def test_vmap_grows_a_tree_for_each_class(x64, bins):
    gradients = np.float32([TARGET, -TARGET, TARGET**2])
    trees, _ = jax.vmap(functools.partial(rj.grow, GROWER, rj.from_bins(bins)))(gradients)
    expected = [GROWER.grow(BINNER.transform(X), one)[0] for one in gradients]
    assert_same_fields(trees, rowbin.stack(expected))


def test_vector_leaves_and_row_lists_are_traced(x64, device):
    cases = map(seeded, range(100))
    case = next(c for c in cases if c.arguments["gradients"].ndim == 2 and "rows" in c.arguments)
    arrays = {name: given for name, given in case.arguments.items() if type(given) is np.ndarray}
    others = {name: case.arguments[name] for name in case.arguments.keys() - arrays.keys()}
    bins, tensors = (
        case.bins(device),
        {k: torch.tensor(v, device=device) for k, v in arrays.items()},
    )
    assert_same_growth(rt.grow(case.grower, rt.from_bins(bins), **tensors, **others), case.grow())
    grow = jax.jit(functools.partial(rj.grow, case.grower, **others))
    assert_same_growth(grow(rj.from_bins(bins), **arrays), case.grow())


def test_forests_and_stacks_keep_their_runtime(x64, device, monkeypatch):
    monkeypatch.setattr(rowbin._pieces, "_PIECE_CELLS", 3000)
    for kind, convert in (
        (torch.Tensor, lambda a: torch.tensor(a, device=device)),
        (jax.Array, jnp.array),
    ):
        stacked = rowbin.stack(rowbin.Tree(*map(convert, tree)) for tree in FOREST.trees)
        for scores in (
            FOREST.predict(convert(X)),
            BINNER.transform(X, device=device).predict(stacked),
        ):
            assert isinstance(scores, kind)
            assert_same(scores, SCORES)
    assert_same(FOREST.predict(torch.tensor(X, device=device).to_sparse_csr()), SCORES)


def test_jax_without_x64_is_told_to_turn_it_on():
    bins, cpu = BINNER.transform(X), jax.devices("cpu")[0]
    arrays, gradients = rj.from_bins(bins), jax.device_put(TARGET, cpu)
    for call in (
        lambda: rj.grow(GROWER, arrays, gradients),
        lambda: rj.best_splits(GROWER, np.ones((1, BINNER.slots, 2)), np.array([9])),
        lambda: rj.predict(arrays, FOREST.trees[0]),
        lambda: GROWER.grow(bins, gradients),
        lambda: FOREST.predict(jax.device_put(X, cpu)),
    ):
        with pytest.raises(TypeError, match=r"turn on x64 with jax\.config"):
            call()
    assert_same(rj.leaves(arrays, FOREST.trees[0]), bins.leaves(FOREST.trees[0]))


def test_traced_calls_refuse_what_they_cannot_do():
    bins, gradients = BINNER.transform(X), torch.tensor(TARGET).float()
    with pytest.raises(TypeError, match="takes no scores="):
        rt.grow(GROWER, rt.from_bins(bins), gradients, scores=gradients.double())
    with pytest.raises(TypeError, match="grower is a BinArrays"):
        rt.grow(rt.from_bins(bins), GROWER, gradients)
    with pytest.raises(TypeError, match="from_bins"):
        rt.grow(GROWER, bins, gradients)


def test_the_scan_example_learns():
    trees, error = numbers_printed_by("jax_scan.py")
    assert trees == 60
    assert error < 0.1
