"""Torch tensors through the plain functions, with no operator in between."""

import ctypes

import numpy as np
import pytest
import torch
from arrays import assert_same, assert_same_state, features, reference_is_max, staged

import rowbin
from rowbin import _runtimes

X = features()
SCORES = np.random.default_rng(0).integers(0, 9, (6, 5, 4)).astype(np.float32)


@pytest.fixture(params=["exchange", "dlpack"], autouse=True)
def way_in(request, monkeypatch):
    """Before 2.10, torch has no C exchange API."""
    runtime = _runtimes.RUNTIMES[torch.Tensor]
    if request.param == "dlpack":
        monkeypatch.setattr(runtime, "exchange", None)


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.bfloat16, torch.float64], ids=str)
@pytest.mark.parametrize("axis", [None, 1, (0, -1)])
def test_is_max_gives_a_tensor_like_its_input(device, dtype, axis):
    x = torch.tensor(SCORES, device=device).to(dtype).permute(2, 0, 1)
    expected = reference_is_max(x.float().cpu().numpy(), axis)
    mask = rowbin.is_max(x, axis)
    assert (mask.dtype, mask.device, mask.stride()) == (x.dtype, x.device, x.stride())
    assert_same(mask.float(), expected)
    assert_same(rowbin.is_max(x, axis, dtype=torch.float32), expected)


@pytest.mark.parametrize("shape", [(), (0,), (1, 120), (6, 5, 4)])
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_small_and_empty_tensors(device, shape, axis):
    x = torch.rand(shape, device=device, dtype=torch.float16, requires_grad=True)
    plain = x.detach().cpu().numpy()
    expected = reference_is_max(plain, axis) if plain.size > 1 else np.ones_like(plain)
    assert_same(rowbin.is_max(x, axis), expected)
    for bad_axis in (3, 2**32, 2**70):
        with pytest.raises(ValueError, match=str(bad_axis)):
            rowbin.is_max(x, bad_axis)


def test_block_sparse_tensors_are_binned():
    dense = torch.tensor([[1.0, 0, 0, 0], [2, 3, 0, 0], [0, 0, 0, 4], [0, 0, 5, 6]])
    binner = rowbin.Binner.fit(dense, min_data_in_bin=1)
    for blocks in (dense.to_sparse_bsr((2, 2)), dense.to_sparse_bsc((2, 2))):
        assert (
            binner.transform(blocks).to_dense().tolist()
            == binner.transform(dense).to_dense().tolist()
        )


def test_gradients_and_lazy_negation(device):
    weights = torch.nn.Parameter(torch.tensor([1.0, 3.0, 2.0], device=device))
    assert rowbin.is_max(weights * 1).tolist() == [0, 1, 0]
    assert rowbin.argmax(weights).item() == 1
    negated = torch.complex(weights, weights).detach().conj().imag
    assert negated.is_neg()
    assert rowbin.is_max(negated).tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match="requires grad"):
        rowbin.fill_is_max(weights, 0)
    with pytest.raises(ValueError, match="negated"):
        rowbin.fill_is_max(negated, 0)


def test_autograd_notices_an_overwritten_tensor(device):
    saved = torch.ones(3, device=device)
    loss = (torch.ones(3, device=device, requires_grad=True) * saved).sum()
    rowbin.fill_is_max(saved, torch.tensor(1))
    assert saved.tolist() == [0, 1, 0]
    with pytest.raises(RuntimeError, match="inplace operation"):
        loss.backward()


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", [torch.strided, torch.sparse_csr, torch.sparse_coo], ids=str)
def test_features_in_any_layout(device, layout):
    x = torch.tensor(X, device=device)
    x = x if layout == torch.strided else x.to_sparse(layout=layout)
    assert staged(x).device == str(x.device)
    assert_same_state(staged(x), staged(X))
    assert_same_state(staged(x, device=torch.device("cpu")), staged(X))


def test_histograms_and_lookups_are_tensors(device):
    values, rows = np.nan_to_num(X[:, :2]), np.arange(0, len(X), 3)
    bins, ours = staged(X, device=device), torch.tensor(rows, device=device)
    sums = bins.histogram(torch.tensor(values, device=device), rows=ours, bound=8)
    assert (sums.device, bins.lookup(1, ours).device) == (ours.device, ours.device)
    assert_same(sums, staged(X).histogram(values, rows=rows, bound=8))
    assert_same(bins.lookup(1, ours), staged(X).lookup(1, rows))


def test_stored_arrays_reach_torch_with_no_copy(device):
    meta = rowbin.Metadata(2, init_score=[[1, 2], [3, 4]], device=device)
    scores = torch.from_dlpack(meta.init_score)
    meta.set_init_score(scores * 2, in_place=True)
    del meta
    assert (scores.device.type, scores.tolist()) == (device, [[2, 4], [6, 8]])


@pytest.mark.parametrize(
    ("x", "kind", "words"),
    [
        (torch.ones(2, dtype=torch.complex64), TypeError, "must be bool, an integer"),
        (torch.ones(2).to_sparse(), TypeError, "pass a dense tensor"),
        (torch.ones(2, device="meta"), ValueError, "x is on meta"),
    ],
)
def test_tensors_that_cannot_be_read(x, kind, words):
    for function in (rowbin.is_max, rowbin.argmax):
        with pytest.raises(kind, match=words):
            function(x)


@pytest.mark.parametrize("bytes_left", [0, 40])
@pytest.mark.parametrize("part", [slice(8, 16), slice(2, None, 4)], ids=str)
def test_a_slice_of_storage_that_is_gone(device, bytes_left, part):
    whole = torch.ones(16, device=device)
    x = whole[part]
    whole.untyped_storage().resize_(bytes_left)
    calls = rowbin.is_max, rowbin.argmax, lambda x: rowbin.fill_is_max(x, 0)
    for call in (*calls, lambda x: rowbin.Metadata(len(x), label=x)):
        with pytest.raises(ValueError, match="no memory behind its elements"):
            call(x)
    whole.untyped_storage().resize_(64)
    whole.copy_(torch.arange(16))
    assert rowbin.argmax(x) == len(x) - 1


@pytest.mark.filterwarnings("ignore:The PyTorch API of MaskedTensors")
def test_a_tensor_that_only_wraps_others():
    x = torch.masked.masked_tensor(torch.ones(4), torch.tensor([True, False] * 2))
    with pytest.raises(ValueError, match="no memory behind its elements"):
        rowbin.argmax(x)


class ExchangeHeader(ctypes.Structure):
    _fields_ = [
        ("version", ctypes.c_uint32 * 2),
        ("older", ctypes.c_void_p),
        ("functions", ctypes.c_void_p * 5),
    ]


@pytest.mark.parametrize("leads_to_ours", [False, True])
def test_an_exchange_table_of_another_major_version(monkeypatch, leads_to_ours):
    """Its functions are null, so none may be called."""
    name, c = b"dlpack_exchange_api", ctypes
    pointer_in = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)
    capsule_of = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)
    real = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None) or pytest.skip("no table")
    ours = pointer_in(("PyCapsule_GetPointer", c.pythonapi))(real, name)
    newer = ExchangeHeader((2, 0), ours if leads_to_ours else None)
    capsule = capsule_of(("PyCapsule_New", c.pythonapi))(c.addressof(newer), name, None)
    monkeypatch.setattr(torch.Tensor, "__dlpack_c_exchange_api__", capsule)
    runtime = _runtimes.Torch()
    assert bool(runtime.exchange) == leads_to_ours
    assert runtime.view("x", torch.ones(2, 3)).shape == (2, 3)


@pytest.mark.gpu
def test_a_host_tensor_is_refused_where_a_device_one_is_needed():
    with pytest.raises(ValueError, match=r"offsets is in host memory.*copy it there"):
        rowbin.is_max(torch.ones(2, device="cuda"), offsets=torch.tensor([0, 2]))


def winner_written_late(find_winner):
    """What a call finds in a tensor whose winner, 7, a slow side stream has yet to write."""
    x, side = torch.zeros(10, device="cuda"), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        for winner in (3, 7):  # the first round makes every allocation, as those may wait
            torch.cuda._sleep(200_000_000)
            x[winner].fill_(winner)
            found = find_winner(x)
    return found


def into_cupy(x):
    import cupy

    return rowbin.argmax(x, out=cupy.empty((), np.int64)).item()


FINDERS = {
    "is_max": lambda x: rowbin.is_max(x).argmax().item(),
    "argmax": lambda x: rowbin.argmax(x).item(),
    "into another runtime": into_cupy,
    "ingest": lambda x: rowbin.Metadata(10, label=x).label.numpy().argmax(),
    "ingest to the host": lambda x: (
        rowbin.Metadata(10, label=x, device="cpu").label.numpy().argmax()
    ),
}


@pytest.mark.gpu
@pytest.mark.parametrize("finder", FINDERS)
def test_work_joins_the_current_stream(finder):
    assert winner_written_late(FINDERS[finder]) == 7


@pytest.mark.gpu
def test_the_stream_test_fails_on_the_wrong_stream(monkeypatch):
    monkeypatch.setattr(_runtimes.Torch, "stream", lambda self, ordinal: 0)
    assert winner_written_late(FINDERS["argmax"]) == 3


@pytest.mark.gpu
def test_unchecked_calls_can_be_captured():
    bins, values = staged(X, device="cuda"), torch.zeros(len(X), device="cuda")

    def step():
        return bins.histogram(values, bound=8, unchecked=True), rowbin.is_max(values)

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = step()
    values.copy_(torch.tensor(X[:, 0]))
    graph.replay()
    for ours, expected in zip(captured, step(), strict=True):
        assert_same(ours, expected)
