import functools
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec
from numpy.testing import assert_array_equal

import rowbin
import rowbin.jax as rj
from rowbin._xla import ffi

ROWS = np.array([5, 7, 119, 5, 0, 64])
REFUSED = (ValueError, RuntimeError)  # which one XLA raises depends on its version and platform
TRACKS_VARYING_AXES = hasattr(jax, "shard_map")


def same(array, expected):
    assert_array_equal(array, expected)
    assert array.shape == np.shape(expected)


@pytest.fixture
def devices(device):
    """Three for the CPU."""
    devices = jax.devices(device)
    with jax.default_device(devices[0]):
        yield devices[:3]


@pytest.fixture
def x64():
    jax.config.update("jax_enable_x64", True)
    yield
    jax.config.update("jax_enable_x64", False)


def over_shards(function, devices, out):
    specs = {"mesh": Mesh(devices, ["rows"]), "in_specs": PartitionSpec("rows"), "out_specs": out}
    if TRACKS_VARYING_AXES:
        mapped = jax.jit(jax.shard_map(function, **specs))
    else:
        from jax.experimental.shard_map import shard_map

        mapped = jax.jit(shard_map(function, **specs, check_rep=False))
    sharding = jax.sharding.NamedSharding(specs["mesh"], specs["in_specs"])
    return lambda *arguments: mapped(*jax.device_put(arguments, sharding))


@pytest.mark.skipif(jax.__version_info__ < (0, 6, 2), reason="this jaxlib's header is not valid C")
def test_our_declarations_match_jaxlibs_header():
    here = Path(__file__).parent
    includes = ["-I", here.parents[1], "-isystem", ffi.include_dir()]
    subprocess.run(["cc", "-fsyntax-only", *includes, "-xc", here / "xla_layout.h"], check=True)


def test_winners_over_axes(scores, winners, devices):
    axis, index, mask = winners

    def both(x):
        return rj.argmax(x, axis), rj.is_max(x.astype(jnp.bfloat16), axis, dtype=bool)

    batched = jax.vmap(both, in_axes=1, out_axes=-1)(jnp.stack([jnp.zeros_like(scores), scores], 1))
    for results in (both(jnp.asarray(scores)), jax.jit(both)(scores), [r[..., 1] for r in batched]):
        same(results[0], index)
        same(results[1], mask)
        assert (results[0].dtype, results[1].dtype) == (np.int32, bool)
        assert results[0].devices() == {devices[0]}


def test_every_dtype(devices, x64):
    integers = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
    dtypes = [bool, *integers, np.float16, jnp.bfloat16, np.float32, np.float64]
    given = np.array([0, -1, 1])
    masks = jax.jit(lambda xs: [rj.is_max(x) for x in xs])([given.astype(t) for t in dtypes])
    for dtype, mask in zip(dtypes, masks, strict=True):
        assert mask.dtype == dtype
        assert mask.tolist() == list(np.arange(3) == given.astype(dtype).argmax())
    assert rj.argmax(given).dtype == np.int64
    with pytest.raises(REFUSED, match="must be bool, an integer"):
        rj.is_max(jnp.ones(2, np.complex64)).block_until_ready()


def test_winners_of_segments_and_of_nothing(devices):
    x, offsets = jnp.array([1.0, 3, 3, -2, -1]), jnp.array([0, 3, 3, 5])
    same(rj.is_max(x, offsets=offsets), [0, 1, 0, 0, 1])
    each = jax.vmap(lambda x: rj.argmax(x, offsets=offsets))
    same(each(jnp.stack([x, -x])), [[1, -1, 4], [0, -1, 3]])
    same(rj.argmax(jnp.zeros((2, 0)), 1, keepdims=True), [[-1], [-1]])
    same(rj.is_max(jnp.zeros((0, 2))), np.zeros((0, 2)))
    same(jax.vmap(rj.is_max)(x), np.ones(5))


def test_only_straight_through_has_a_gradient(devices):
    def loss(x, **options):
        return (rj.is_max(x, 1, **options) * jnp.array([1.0, 2, 3])).sum()

    x = jnp.array([[1.0, np.inf, 2], [-np.inf, 0, 5]])
    same(jax.grad(loss)(x), np.zeros((2, 3)))
    passing = functools.partial(loss, straight_through=True, dtype=np.float16)
    value, gradient = jax.jit(jax.value_and_grad(passing))(x)
    assert value == 5
    same(gradient, [[1, 2, 3], [1, 2, 3]])
    with pytest.raises(TypeError, match="straight_through needs floats"):
        rj.is_max(x, dtype=bool, straight_through=True)


def test_bins_are_not_copied(case):
    first, second = (rj.from_bins(case.bins).values for _ in range(2))
    assert first.unsafe_buffer_pointer() == second.unsafe_buffer_pointer()


@pytest.mark.parametrize("wrap", [lambda function: function, jax.jit], ids=["eager", "jit"])
def test_operations_on_bins(case, devices, x64, wrap):
    def operations(bins, values, rows, node_ids):
        offsets = np.array([0, 2, 6])
        return (
            rj.histogram(bins, values, counts=True, bound=rj.histogram_bound(values)),
            rj.histogram(bins, values, rows=rows, node_offsets=offsets, bound=100, total_rows=500),
            rj.histogram(bins, values[:, 0], node_ids=node_ids, nodes=2, dtype=np.float32),
            rj.histogram(rj.take(bins, rows, stored=30), values[rows]),
            rj.lookup(bins, 3),
            rj.lookup(bins, rows % 5, rows),
        )

    node_ids = np.arange(120) % 3 - 1
    expected = (
        case.sums(np.arange(120), counts=True),
        case.sums(ROWS[:2], ROWS[2:]),
        case.sums(node_ids == 0, node_ids == 1, values=case.values[:, :1]),
        case.sums(ROWS),
        case.ids[:, 3],
        case.ids[ROWS, ROWS % 5],
    )
    results = wrap(operations)(rj.from_bins(case.bins), case.values, ROWS, node_ids)
    for result, answer in zip(results, expected, strict=True):
        same(result, answer)


def test_vmap_over_values_features_and_shards(case, devices):
    bins, histogram = rj.from_bins(case.bins), functools.partial(rj.histogram, dtype=np.float32)
    whole = case.sums(np.arange(120))
    same(jax.vmap(histogram, (None, 1), -1)(bins, case.values)[:, :, 0], whole)
    same(jax.vmap(rj.lookup, (None, 0), 1)(bins, jnp.arange(5)), case.ids)
    same(jax.vmap(histogram)(rj.split(bins, 4), case.values.reshape(4, 30, 2)).sum(0), whole)


def test_scan_over_features(case, devices):
    bins = rj.from_bins(case.bins)
    _, columns = jax.lax.scan(lambda _, at: (None, rj.lookup(bins, at)), None, jnp.arange(5))
    same(columns.T, case.ids)


def test_eager_take_finds_its_own_size(case, devices):
    bins = rj.from_bins(case.bins)
    for rows in (ROWS, np.array([7]), ROWS[:0]):
        same(rj.take(bins, rows).values, case.bins.take(rows).values.numpy())


def test_shards_add_up_to_the_same_bits(case, devices, x64):
    def total(bins, values):
        bound = jax.lax.pmax(rj.histogram_bound(values), "rows")
        sums = rj.histogram(bins, values, counts=True, bound=bound, total_rows=120)
        return jax.lax.psum(sums, "rows"), rj.lookup(bins, 2), rj.is_max(values, 1)

    values = np.random.default_rng(2).lognormal(0, 6, (120, 2)).astype(np.float32)
    shards = rj.split(rj.from_bins(case.bins), len(devices))
    out = PartitionSpec(), PartitionSpec("rows"), PartitionSpec("rows")
    sums, ids, mask = over_shards(total, devices, out)(shards, values)
    same(sums, case.bins.to("cpu").histogram(values, counts=True))
    same(ids, case.ids[:, 2])
    same(mask, values == values.max(1, keepdims=True))


@pytest.mark.skipif(not TRACKS_VARYING_AXES, reason="this JAX cannot tell")
def test_a_forgotten_psum_is_an_error(case, devices, x64):
    shards = rj.split(rj.from_bins(case.bins), len(devices))
    with pytest.raises(ValueError, match="replicat"):
        over_shards(rj.histogram, devices, PartitionSpec())(shards, case.values)


def test_calls_lower_to_our_handlers_alone(devices):
    program = jax.jit(jax.vmap(rj.is_max)).lower(jnp.ones((4, 3))).as_text()
    assert program.count("custom_call") == program.count("custom_call @rowbin_is_max") == 1
    assert "while" not in program


def test_eager_calls_are_checked_and_traced_ones_are_not(case, devices):
    bins, bad_rows = rj.from_bins(case.bins), np.array([0, 120])
    with pytest.raises(REFUSED, match=r"rows\[1\] is 120"):
        rj.take(bins, bad_rows)
    assert jax.jit(rj.lookup)(bins, 0, bad_rows)[0] == case.ids[0, 0]
    with pytest.raises(REFUSED, match="must be float32"):
        rj.histogram(bins, np.ones(120, np.int32), dtype=np.float32).block_until_ready()


def test_mistakes_are_explained(case, devices):
    bins = rj.from_bins(case.bins)
    with pytest.raises(TypeError, match=r"jax_enable_x64.*dtype='float32'"):
        rj.histogram(bins, case.values)
    with pytest.raises(TypeError, match=r"rowbin\.jax\.from_bins"):
        rj.lookup(case.bins, 0)
    with pytest.raises(ValueError, match="120 rows do not make 7 equal shards"):
        rj.split(bins, 7)
    with pytest.raises(ValueError, match=r"rows has shape \[2, 3\]"):
        jax.jit(rj.take)(bins, ROWS.reshape(2, 3))
    with pytest.raises(ValueError, match="a stack of 2 shards"):
        rj.lookup(rj.split(bins, 2), 0)
    if bins.is_sparse:
        with pytest.raises(ValueError, match="needs stored="):
            jax.jit(rj.take)(bins, ROWS)
        for call, argument in ((rj.take, ROWS), (rj.split, 2)):
            with pytest.raises(ValueError, match="stored is 1, but the rows hold"):
                call(bins, argument, stored=1)


def test_a_handler_refuses_an_attribute_that_it_cannot_use(devices):
    x = rj.is_max(jnp.ones(2))
    run = ffi.ffi_call("rowbin_is_max", x)
    for name, value in (("colour", np.int64(1)), ("offsets", np.int64(2)), ("axes", np.int64(0))):
        with pytest.raises(REFUSED, match=f"is_max cannot take this {name}"):
            fields = {"x": np.int64(0), "mask": np.int64(1), name: value}
            run(x, operation="is_max", **fields).block_until_ready()


def test_wide_row_pointers_need_no_x64(device, devices):
    binner = rowbin.Binner.from_edges([[0.5]])
    bins = binner.transform(np.array([[1.0], [0], [1]]), row_ptr_bits=64, device=device)
    same(rj.lookup(rj.from_bins(bins), 0), [1, 0, 1])
