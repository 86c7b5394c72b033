import itertools
import pickle

import numpy as np
import pytest
from arrays import assert_same, assert_same_state, features, host, on, staged

import rowbin

X = features()
ROWS, FEATURES = X.shape
RANDOM = np.random.default_rng(1)
# Whole multiples of a power of two, which no rounding changes and NumPy sums exactly.
VALUES = (RANDOM.integers(-1000, 1000, (ROWS, 2)) / 64).astype(np.float32)
LISTED = RANDOM.integers(0, ROWS, 300)


@pytest.fixture(params=["sparse", "dense"])
def bins(request, device):
    return staged(on(device, X), layout=request.param)


@pytest.fixture(scope="module")
def ids():
    return staged(X, layout="dense").values.numpy().astype(np.int32)


def reference_histogram(bins, ids, values, rows):
    sums = np.zeros((bins.slots, values.shape[1]))
    slots = ids[rows] + host(bins.feature_offsets)[:-1]
    np.add.at(sums, slots, values[rows, None, :])
    return sums


@pytest.mark.parametrize(
    ("value_bits", "row_ptr_bits"), [*itertools.product([8, 16, 32], [16, 32, 64])]
)
def test_every_width_pair(device, ids, value_bits, row_ptr_bits):
    bins = staged(on(device, X[:, :3]), value_bits=value_bits, row_ptr_bits=row_ptr_bits)
    assert (bins.is_sparse, bins.value_bits, bins.row_ptr_bits) == (True, value_bits, row_ptr_bits)
    assert (bins.values.dtype, bins.row_ptr.dtype) == (f"uint{value_bits}", f"uint{row_ptr_bits}")
    assert_same(bins.to_dense(), ids[:, :3])


def test_to_scipy_has_a_one_at_each_stored_slot(bins, ids):
    expected = np.zeros((ROWS, bins.slots), np.float32)
    stored = ids != host(bins.omitted_bins) if bins.is_sparse else True
    np.put_along_axis(expected, ids + host(bins.feature_offsets)[:-1], stored, 1)
    matrix = bins.to_scipy()
    assert (matrix.format, matrix.indices.dtype, matrix.indptr.dtype) == ("csr", "i4", "i4")
    assert_same(matrix.toarray(), expected)


def test_import_copies_the_exported_arrays(bins):
    arrays = bins.row_ptr, bins.values, bins.feature_offsets, bins.omitted_bins
    assert_same_state(rowbin.Bins.from_row_wise(*arrays), bins)


def test_import_from_lists():
    bins = rowbin.Bins.from_row_wise([0, 1, 1, 3], [1, 0, 3], [0, 2, 4])
    assert bins.to_dense().tolist() == [[1, -1], [-1, -1], [0, 1]]
    assert rowbin.Bins.from_row_wise([0, 0], [], [0, 2]).shape == (1, 1)
    with pytest.raises(ValueError, match="4"):
        rowbin.Bins.from_row_wise([0, 1], [4], [0, 2, 4])


def test_take(bins, device, ids):
    for rows in (LISTED, on(device, LISTED), LISTED.tolist()):
        assert_same(bins.take(rows).to_dense(), ids[LISTED])
    assert bins.take([]).shape == (0, FEATURES)
    with pytest.raises(ValueError, match=rf"rows\[1\] is {ROWS}"):
        bins.take([0, ROWS])


def test_lookup(bins, device, ids):
    rows, each = on(device, LISTED), LISTED % FEATURES
    assert type(bins.lookup(2, rows)) is type(rows)
    assert_same(bins.lookup(2), ids[:, 2])
    assert_same(bins.lookup(np.int8(2), rows), ids[LISTED, 2])
    assert_same(bins.lookup(on(device, 2), LISTED.tolist()), ids[LISTED, 2])
    assert_same(bins.lookup(on(device, each), rows), ids[LISTED, each])
    assert_same(bins.lookup([], []), np.int32([]))
    with pytest.raises(ValueError, match=f"is {FEATURES}"):
        bins.lookup(FEATURES)


def test_histogram_of_all_rows(bins, device, ids):
    values = on(device, VALUES)
    expected = reference_histogram(bins, ids, np.c_[VALUES, np.ones(ROWS)], slice(None))[None]
    assert type(bins.histogram(values)) is type(values)
    assert_same(bins.histogram(values, counts=True), expected)
    assert_same(bins.histogram(values[:, 1]), expected[..., 1:2])
    assert_same(bins.histogram(values, dtype="float32"), expected[..., :2].astype(np.float32))


def test_histograms_of_nodes(bins, device, ids):
    values, node_ids = on(device, VALUES), np.arange(ROWS) % 4 - 1
    nodes = [np.flatnonzero(node_ids == node) for node in range(3)]
    expected = np.stack([reference_histogram(bins, ids, VALUES, rows) for rows in nodes])
    offsets = np.cumsum([0, *map(len, nodes)]).tolist()
    rows = on(device, np.concatenate(nodes))
    assert_same(bins.histogram(values, rows=rows, node_offsets=offsets), expected)
    assert_same(bins.histogram(values, node_ids=on(device, node_ids)), expected)
    assert bins.histogram(values, node_ids=on(device, node_ids), nodes=5).shape[0] == 5
    out = on(device, np.ones_like(expected))
    assert bins.histogram(values, node_ids=on(device, node_ids), out=out, unchecked=True) is out
    assert_same(out, expected)


def test_every_form_of_bound_rounds_alike(bins, device, ids):
    values = on(device, VALUES)
    expected = reference_histogram(bins, ids, VALUES.round(), slice(None))[None]
    for bound in (2**30, [2**30] * 2, on(device, np.float32(2**30))):
        assert_same(bins.histogram(values, bound=bound), expected)
    assert_same(rowbin.histogram_bound(values), abs(VALUES).max(0))


def test_shards_add_up_exactly(bins, device):
    values = on(device, RANDOM.normal(size=(ROWS, 2)).astype(np.float32))
    shared = {"bound": rowbin.histogram_bound(values), "total_rows": ROWS}
    parts = np.split(np.arange(ROWS), [0, 123])
    shards = [bins.take(rows).histogram(values[rows], **shared) for rows in parts]
    assert_same(sum(shards), bins.histogram(values))


def test_borrowed_bins_serve_compute_calls(bins, device):
    arrays = bins.row_ptr, bins.values, bins.feature_offsets, bins.omitted_bins
    copies = [None if array is None else on(device, array.numpy()) for array in arrays]
    borrowed = rowbin.Bins.borrow(*copies, slots=bins.slots, max_bins=bins.max_bins)
    del copies
    assert_same(borrowed.histogram(on(device, VALUES)), bins.histogram(on(device, VALUES)))
    assert_same(borrowed.lookup(1), bins.lookup(1))


@pytest.mark.parametrize(
    ("values", "options", "kind", "words"),
    [
        (VALUES.astype(np.float64), {}, TypeError, "values is float64, but must be float32"),
        (VALUES[1:], {}, ValueError, "values"),
        (np.broadcast_to(np.float32(0), (ROWS, 10**9)), {}, ValueError, "256"),
        (None, {}, TypeError, "values"),
        (VALUES, {"bound": 1}, ValueError, "bound"),
        (VALUES, {"bound": 1e39}, ValueError, "bound"),
        (VALUES, {"rows": [-1]}, ValueError, r"rows\[0\] is -1"),
        (VALUES, {"node_ids": [0.5] * ROWS}, TypeError, "node_ids"),
        (VALUES, {"node_ids": [2] * ROWS, "nodes": 2}, ValueError, r"node_ids\[0\] is 2"),
        (VALUES, {"nodes": 2, "out": np.empty((1, 1, 1))}, ValueError, "nodes is 2"),
        (VALUES, {"total_rows": 0}, ValueError, "total_rows"),
        (VALUES, {"dtype": int}, TypeError, "int64"),
    ],
)
def test_bad_histograms(values, options, kind, words):
    with pytest.raises(kind, match=words):
        staged(X).histogram(values, **options)


@pytest.mark.gpu
def test_values_must_be_on_the_device_of_the_bins():
    with pytest.raises(ValueError, match=r"values is in host memory.*copy it there"):
        staged(X, device="cuda").histogram(VALUES)
    with pytest.raises(ValueError, match=r"values is on cuda:0.*copy it to the host"):
        staged(X).histogram(on("cuda", VALUES))


def test_pickling_and_moving_keep_everything(bins, device):
    assert bins.to(device) is bins
    assert_same_state(bins.to("cpu").to(device), bins)
    assert_same_state(pickle.loads(pickle.dumps(bins)), bins)


def test_repr():
    assert repr(rowbin.Bins.from_row_wise(None, np.uint8([[0, 1]]), [0, 2, 4])) == (
        "rowbin.Bins(shape=(1, 2), slots=4, stored=2, layout='dense', value_bits=8, device='cpu')"
    )
