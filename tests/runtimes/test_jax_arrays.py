"""JAX arrays through the plain functions, outside any trace."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from arrays import assert_same, assert_same_state, features, reference_is_max, staged

import rowbin

X = features()


@pytest.fixture
def put(device):
    return lambda array: jax.device_put(array, jax.devices(device)[0])


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16, jnp.bool])
def test_is_max_gives_a_jax_array_on_the_same_device(put, dtype):
    x = put(X).astype(dtype)
    mask = rowbin.is_max(x, 1)
    assert (mask.dtype, mask.devices()) == (dtype, x.devices())
    assert_same(mask.astype("f4"), reference_is_max(np.asarray(x, "f4"), 1))


@pytest.mark.parametrize(("x64", "dtype"), [(False, np.int32), (True, np.int64)])
def test_indices_are_as_wide_as_jax_keeps(put, x64, dtype):
    with jax.enable_x64(x64):
        assert_same(rowbin.argmax(put(X), 0), X.argmax(0).astype(dtype))


def test_histograms_are_never_narrowed_unasked(put):
    bins, values = staged(put(X)), np.nan_to_num(X[:, :2])
    expected = staged(X).histogram(values)
    assert_same_state(bins, staged(X))
    with jax.enable_x64(False):
        with pytest.raises(TypeError, match="jax_enable_x64"):
            bins.histogram(put(values))
        assert_same(bins.histogram(put(values), dtype=jnp.float32), expected.astype(np.float32))
    with jax.enable_x64(True):
        assert_same(bins.histogram(put(values), bound=float(abs(values).max())), expected)


def test_work_waits_for_a_pending_result(put):
    slowly = jax.jit(lambda x: jax.lax.fori_loop(0, 3007, lambda _, x: jnp.roll(x, 1), x))
    assert rowbin.argmax(slowly(put(np.float32(np.arange(5000) == 0)))) == 3007


def test_stored_arrays_reach_jax_with_no_copy(device):
    meta = rowbin.Metadata(2, label=[1, 2], device=device)
    label = jnp.from_dlpack(meta.label)
    assert label.devices() == {jax.devices(device)[0]}
    assert label.unsafe_buffer_pointer() == meta.label._view.address
    del meta
    assert label.tolist() == [1, 2]


def test_a_jax_array_is_no_output(put):
    with pytest.raises(ValueError, match="read-only: pass a writable array"):
        rowbin.fill_is_max(put(X), 0)


def test_a_tracer_is_sent_to_the_operators():
    with pytest.raises(TypeError, match=r"use rowbin\.jax"):
        jax.jit(rowbin.is_max)(X)
