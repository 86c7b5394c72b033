import itertools

import ml_dtypes
import numpy as np
import pytest
from arrays import assert_same, on, reference_argmax, reference_is_max
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import rowbin

DTYPES = st.sampled_from(["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"])
search = settings(max_examples=150, deadline=None, derandomize=True)


@st.composite
def layouts(draw, rank):
    """A function that gives a permuted, stepped or reversed view of an array."""
    order = draw(st.permutations(range(rank)))
    steps = tuple(slice(None, None, draw(st.sampled_from([1, 1, 2, -1]))) for _ in range(rank))
    return lambda array: array[(*steps, ...)].transpose(order)


@search
@given(data=st.data(), x=hnp.arrays(DTYPES, hnp.array_shapes(min_dims=0, max_dims=4, max_side=6)))
def test_any_dtype_layout_and_axes_match_numpy(device, data, x):
    layout = data.draw(layouts(x.ndim))
    axis = data.draw(st.none() | hnp.valid_tuple_axes(x.ndim))
    dtype = data.draw(st.none() | DTYPES)
    ours, x = layout(on(device, x)), layout(x)
    mask = rowbin.is_max(ours, axis, dtype=dtype)
    assert type(mask) is type(ours)
    assert_same(mask, reference_is_max(x, axis).astype(dtype or x.dtype))
    assert_same(rowbin.argmax(ours, axis), reference_argmax(x, axis))


@search
@given(data=st.data(), x=hnp.arrays(DTYPES, st.integers(0, 40)))
def test_segments_match_numpy(device, data, x):
    offsets = np.array([0, *sorted(data.draw(st.lists(st.integers(0, len(x))))), len(x)])
    winners = np.array(
        [a + x[a:b].argmax() if b > a else -1 for a, b in itertools.pairwise(offsets)]
    )
    assert_same(rowbin.argmax(on(device, x), offsets=on(device, offsets)), winners)
    mask = rowbin.is_max(on(device, x), offsets=offsets.tolist())
    assert_same(mask, np.isin(np.arange(len(x)), winners).astype(x.dtype))


@search
@given(data=st.data(), dtype=DTYPES, shape=hnp.array_shapes(min_dims=0, max_dims=4, max_side=6))
def test_fill_touches_only_its_elements(device, data, dtype, shape):
    layout = data.draw(layouts(len(shape)))
    expected = np.ones(shape, dtype)
    ours, part = on(device, expected.copy()), layout(expected)
    index = data.draw(st.integers(-1, part.size - 1))
    part[...] = (np.arange(part.size) == index).reshape(part.shape)
    rowbin.fill_is_max(layout(ours), data.draw(st.sampled_from([index, on(device, index)])))
    assert_same(ours, expected)


def test_onnx_hardmax_cases(device):
    # Importing one operator's cases registers them; collect_testcases would build every operator's.
    from onnx.backend.test.case.node import _NodeTestCases as cases
    from onnx.backend.test.case.node import hardmax  # noqa: F401

    assert len(cases) >= 7
    for case in cases:
        axis = next((attribute.i for attribute in case.model.graph.node[0].attribute), -1)
        for (x,), (expected,) in case.data_sets:
            assert_same(rowbin.is_max(on(device, x), axis), expected)


def test_bfloat16_from_ml_dtypes():
    x = np.array([[1, 3, 2], [-1, -2, -1]], ml_dtypes.bfloat16)
    assert_same(rowbin.is_max(x, 1), np.array([[0, 1, 0], [1, 0, 0]], ml_dtypes.bfloat16))
    assert rowbin.is_max(np.ones(2), dtype="bfloat16").dtype == ml_dtypes.bfloat16


@pytest.mark.parametrize(
    "x",
    [
        [1.0, 3.0, 2.0],
        (1, 3, 2),
        np.array([1, 3, 2], ">f4"),
        np.frombuffer(b"\0" + np.array([1, 3, 2], "f4").tobytes(), "f4", offset=1),
        np.array([1, 3, 2], object),
        memoryview(b"\1\3\2"),
    ],
    ids=["list", "tuple", "byte-swapped", "unaligned", "objects", "buffer"],
)
def test_whatever_numpy_converts(x):
    assert rowbin.is_max(x).tolist() == [0, 1, 0]


def test_out_may_be_the_input(device):
    x = on(device, [[1.0, 3.0], [4.0, 2.0]])
    assert rowbin.is_max(x, np.int64(1), out=x) is x
    assert x.tolist() == [[0, 1], [1, 0]]


def test_argmax_options(device):
    x = on(device, [[1, 3], [4, 2]])
    assert_same(rowbin.argmax(x, -1, keepdims=True, dtype=np.int32), np.int32([[1], [0]]))
    assert_same(rowbin.argmax(x[:, :0], 1), np.int64([-1, -1]))
    assert_same(rowbin.argmax(on(device, 5), 0), np.int64(0))


def test_stored_arrays_are_inputs(device):
    meta = rowbin.Metadata(4, label=[0, 2, 3, 1], query_boundaries=[0, 2, 4], device=device)
    best = rowbin.is_max(meta.label, offsets=meta.query_boundaries)
    assert isinstance(best, rowbin.Array)
    assert best.tolist() == [0, 1, 1, 0]


X = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: rowbin.is_max(X, 2), ValueError, "2"),
        (lambda: rowbin.is_max(X, 2**32), ValueError, "axis is 4294967296"),
        (lambda: rowbin.is_max(X, 2**70), ValueError, "axis is 1180591620717411303424"),
        (lambda: rowbin.is_max(X, (0, -2)), ValueError, "ax"),
        (lambda: rowbin.is_max(X, 1.0), TypeError, "axis is 1.0"),
        (lambda: rowbin.argmax(X, 1.0), TypeError, "axis is 1.0"),
        (lambda: rowbin.argmax(X, 2**70), ValueError, "axis is 1180591620717411303424"),
        (lambda: rowbin.argmax(X, -3), ValueError, "axis -3"),
        (lambda: rowbin.is_max(X.astype(complex)), TypeError, "x is complex128"),
        (lambda: rowbin.is_max(X, dtype=complex), TypeError, "dtype is complex128"),
        (lambda: rowbin.is_max(["a"]), TypeError, "x is <U1"),
        (lambda: rowbin.is_max(None), TypeError, "x must be an array"),
        (lambda: rowbin.is_max([[1], [1, 2]]), ValueError, "x is not an array"),
        (lambda: rowbin.is_max(np.ma.masked_invalid(X)), TypeError, "filled"),
        (lambda: rowbin.is_max(X[0], offsets=[0, 2]), ValueError, "offsets"),
        (lambda: rowbin.is_max(X[0], offsets=[0.0, 3.0]), TypeError, "offsets"),
        (lambda: rowbin.is_max(X, out=np.empty(6)), ValueError, "shape"),
        (lambda: rowbin.is_max(X, out=X.tolist()), TypeError, "out is a list"),
        (lambda: rowbin.is_max(X, out=X.copy(), dtype=bool), TypeError, "out is float32"),
        (lambda: rowbin.is_max(X, out=X.astype(">f4")), ValueError, "byte-swapped"),
        (lambda: rowbin.fill_is_max(X.copy(), 6), ValueError, "6"),
        (lambda: rowbin.fill_is_max(X.copy(), 2**63), ValueError, "index"),
        (lambda: rowbin.fill_is_max(X.copy(), 1.0), TypeError, "index is 1.0"),
    ],
)
def test_bad_arguments(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


def test_a_read_only_output_is_refused(device):
    stored = rowbin.Metadata(2, label=[5, 6], device=device).label
    for out in (stored, np.frombuffer(bytes(8), np.float32)):
        with pytest.raises(ValueError, match="out is read-only: pass a writable array"):
            rowbin.fill_is_max(out, 0)
        with pytest.raises(ValueError, match="out is read-only: pass a writable array"):
            rowbin.is_max(stored, out=out)
    assert stored.tolist() == [5, 6]


@pytest.mark.gpu
def test_a_host_array_is_refused_where_a_device_one_is_needed():
    x = on("cuda", [1.0, 2.0])
    for arguments in ({"out": np.empty(2)}, {"offsets": np.array([0, 2])}):
        with pytest.raises(ValueError, match=r"in host memory.*cuda:0: copy it there"):
            rowbin.is_max(x, **arguments)
    with pytest.raises(ValueError, match=r"on cuda:0.*copy it to the host"):
        rowbin.is_max(np.ones(2), out=x)
