import importlib
import inspect
import sys

import numpy as np
import pytest
import torch
from arrays import reference_argmax, reference_is_max
from numpy.testing import assert_array_equal

import rowbin.torch as rt

ROWS = [5, 7, 119, 5, 0, 64]


def same(tensor, expected):
    assert_array_equal(tensor.detach().cpu().numpy(), expected, strict=False)
    assert tuple(tensor.shape) == np.shape(expected)


@pytest.fixture
def tensor(device):
    return lambda data: torch.tensor(data, device=device)


def test_too_old_a_torch_is_named(monkeypatch):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.6.0+cu124"))
    monkeypatch.delitem(sys.modules, "rowbin._torch_call")
    with pytest.raises(ImportError, match=r"needs torch 2\.7 or later, but this is 2\.6\.0"):
        importlib.import_module("rowbin._torch_call")


def test_winners_over_axes(scores, winners, tensor):
    axis, index, mask = winners
    same(rt.argmax(tensor(scores), axis), index)
    same(rt.is_max(tensor(scores), axis), mask)
    half = tensor(scores).bfloat16().permute(2, 1, 0).contiguous().permute(2, 1, 0)
    same(rt.is_max(half, axis, dtype=torch.bool), mask)


def test_winners_compile_for_any_shape(scores, tensor):
    @torch.compile(fullgraph=True, dynamic=True, backend="aot_eager")
    def winners(x, axis):
        return rt.argmax(x, axis), rt.argmax(x, (0, axis), keepdims=True), rt.is_max(x, axis)

    for x, axis in ((scores, 1), (scores[:3, :2], -1)):
        index, joint, mask = winners(tensor(x), axis)
        same(index, x.argmax(axis))
        same(joint, np.expand_dims(reference_argmax(x, (0, axis)), (0, axis)))
        same(mask, reference_is_max(x, axis))


def test_winners_of_segments(tensor):
    x, offsets = tensor([1.0, 3, 3, -2, -1]), tensor([0, 3, 3, 5])
    same(rt.argmax(x, offsets=offsets), [1, -1, 4])
    same(rt.is_max(x, offsets=offsets), [0, 1, 0, 0, 1])


def test_only_straight_through_has_a_gradient(tensor):
    x, weights = tensor([[1.0, torch.inf, 2], [-torch.inf, 0, 5]]), tensor([1.0, 2, 3])

    def loss(x):
        return (rt.is_max(x, [-1], dtype=torch.float64, straight_through=True) * weights).sum()

    expected = [[1, 2, 3], [1, 2, 3]]
    same(torch.func.grad(loss)(x), expected)
    for run in (loss, torch.compile(loss, fullgraph=True, backend="aot_eager")):
        value = run(x.requires_grad_())
        assert value == 5
        same(*torch.autograd.grad(value, x), expected)
    assert not rt.is_max(x, 1).requires_grad
    with pytest.raises(TypeError, match="straight_through needs floats"):
        rt.is_max(x, dtype=torch.bool, straight_through=True)


def test_bins_are_not_copied(case):
    assert rt.from_bins(case.bins).values.data_ptr() == rt.from_bins(case.bins).values.data_ptr()
    assert rt.from_bins(case.bins).shape == case.bins.shape


def every_operation(bins, values, rows, node_ids):
    offsets = torch.arange(0, 7, 3, device=rows.device)
    taken = rt.take(bins, rows, stored=30)
    return (
        rt.histogram(bins, values, counts=True, bound=rt.histogram_bound(values)),
        rt.histogram(bins, values, rows=rows, node_offsets=offsets, bound=100, total_rows=500),
        rt.histogram(bins, values[:, 0], node_ids=node_ids, nodes=2, dtype=torch.float32),
        rt.histogram(taken, values[rows]),
        rt.lookup(bins, 3),
        rt.lookup(bins, rows % 5, rows),
        rt.argmax(values, 0, keepdims=True),
        rt.argmax(values[:6, 0], offsets=offsets),
        rt.is_max(values.T, 1) * 2,
    )


def check_every_operation(results, case, rows, node_ids):
    rows, first = np.array(rows), case.values[:, :1]
    expected = (
        case.sums(np.arange(120), counts=True),
        case.sums(rows[:3], rows[3:]),
        case.sums(node_ids == 0, node_ids == 1, values=first),
        case.sums(rows),
        case.ids[:, 3],
        case.ids[rows, rows % 5],
        case.values.argmax(0, keepdims=True),
        first[:6].reshape(2, 3).argmax(1) + np.array([0, 3]),
        2 * (np.arange(120) == case.values.argmax(0)[:, None]),
    )
    for result, answer in zip(results, expected, strict=True):
        same(result, answer)


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
def test_every_operation(case, tensor, compiled):
    run = torch.compile(every_operation, fullgraph=True) if compiled else every_operation
    node_ids = np.arange(120) % 3 - 1
    results = run(rt.from_bins(case.bins), tensor(case.values), tensor(ROWS), tensor(node_ids))
    check_every_operation(results, case, ROWS, node_ids)


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda"])
def test_a_cuda_graph_replays_on_new_data(case):
    node_ids = np.arange(120) % 3 - 1
    inputs = [torch.tensor(data, device="cuda") for data in (case.values, ROWS, node_ids)]
    bins, graph = rt.from_bins(case.bins), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = every_operation(bins, *inputs)

    case.values, rows, node_ids = -case.values[::-1], [1, 2, 3, 90, 90, 8], np.roll(node_ids, 1)
    for old, new in zip(inputs, (case.values, rows, node_ids), strict=True):
        old.copy_(torch.tensor(new))
    graph.replay()
    check_every_operation(results, case, rows, node_ids)


@pytest.mark.gpu
def test_compiled_cuda_graphs_train_through_the_mask():
    @torch.compile(fullgraph=True, mode="reduce-overhead")
    def loss(x):
        return (rt.is_max(x.exp(), 1, straight_through=True) * x.detach()).sum()

    for _ in range(4):  # warms up, records and replays
        x = torch.rand(8, 300, device="cuda", requires_grad=True)
        value = loss(x)
        value.backward()
        torch.testing.assert_close(value, x.amax(1).sum())
        torch.testing.assert_close(x.grad, x * x.exp())


def test_take_of_unknown_size_compiles_for_any_number_of_rows(case, tensor):
    @torch.compile(fullgraph=True, dynamic=True, backend="aot_eager")
    def subset(bins, values, rows):
        taken = rt.take(bins, rows)
        return taken.values, rt.histogram(taken, values[rows])

    for rows in (ROWS, ROWS * 3, [7, 7]):
        values, sums = subset(rt.from_bins(case.bins), tensor(case.values), tensor(rows))
        same(values, case.bins.take(np.array(rows)).values.numpy())
        same(sums, case.sums(rows))


def test_take_of_no_rows(case, tensor):
    taken = rt.take(rt.from_bins(case.bins), tensor(ROWS)[:0])
    assert taken.shape == (0, 5)
    same(rt.histogram(taken, tensor(case.values)[:0]), case.sums([]))


class RecordedCalls(torch.overrides.TorchFunctionMode):
    """Notes each call of one of rowbin's operators."""

    def __init__(self):
        super().__init__()
        self.calls = {}

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if getattr(function, "namespace", None) == "rowbin":
            self.calls.setdefault(function, (args, kwargs))
        return function(*args, **kwargs or {})


def test_opcheck(case, tensor):
    bins, values, rows = rt.from_bins(case.bins), tensor(case.values), tensor(ROWS)
    with RecordedCalls() as recorded:
        if bins.is_sparse:
            rt.is_max(values.clone().T.requires_grad_(), 0)
            rt.histogram(bins, values.requires_grad_(), rows=rows, counts=True)
            every_operation(bins, values, rows, tensor([0] * 120))
        rt.take(bins, rows)
    assert len(recorded.calls) == (5 if bins.is_sparse else 1)
    for operator, (args, kwargs) in recorded.calls.items():
        torch.library.opcheck(operator, args, kwargs)


def test_the_operators_with_fixed_schemas(case, tensor):
    bins, values, rows = rt.from_bins(case.bins), tensor(case.values), tensor(ROWS)
    flat, ops = tuple(vars(bins).values()), torch.ops.rowbin
    options = {"nodes": None, "counts": True, "total_rows": None, "dtype": torch.float64}

    def operators(values, rows):
        return (
            ops.is_max(values, [0], None, torch.bool, False),
            ops.argmax(values, axes=None, offsets=None, keepdims=True, unchecked=False),
            ops.histogram_bound(values, False),
            ops.histogram(*flat, values, rows, None, None, None, **options, unchecked=False),
            ops.lookup(*flat, rows, None, 3, False),
            ops.lookup(*flat, rows, rows % 5, 0, False),
            ops.take(*flat, rows, 30, False)[0][:needed],
            ops.take_measured(*flat, rows, None, False)[0],
        )

    taken = case.bins.take(ROWS).values.numpy()
    needed = len(taken)
    expected = (
        np.arange(120)[:, None] == case.values.argmax(0),
        case.values.argmax(keepdims=True),
        abs(case.values).max(0),
        case.sums(ROWS, counts=True),
        case.ids[ROWS, 3],
        case.ids[ROWS, np.array(ROWS) % 5],
        taken,
        taken,
    )
    for run in (operators, torch.compile(operators, fullgraph=True, backend="aot_eager")):
        for result, answer in zip(run(values, rows), expected, strict=True):
            same(result, answer)
        with pytest.raises(ValueError, match=r"rows\[0\] is 125"):
            run(values, rows + 120)


def test_vmap(case, tensor):
    bins, values = rt.from_bins(case.bins), tensor(case.values)
    same(torch.vmap(rt.argmax, 1)(values), case.values.argmax(0))
    each = torch.vmap(lambda channel: rt.histogram(bins, channel)[..., 0], 1, -1)
    same(each(values), case.sums(np.arange(120)))


def test_a_changing_number_is_compiled_as_a_symbol(case, tensor):
    graphs = []

    def keep(graph, inputs):
        graphs.append(graph)
        return graph

    @torch.compile(fullgraph=True, backend=keep)
    def step(bins, values, node_ids, number):
        sums = rt.histogram(bins, values, node_ids=node_ids, nodes=number, total_rows=120 * number)
        return rt.lookup(bins, number), sums

    torch.compiler.reset()
    inputs = rt.from_bins(case.bins), tensor(case.values), tensor([0] * 120)
    for number in (2, 3, 4):
        ids, sums = step(*inputs, number)
        same(ids, case.ids[:, number])
        assert len(sums) == number
    assert len(graphs) == 2


def test_a_traced_operation_takes_no_output(tensor):
    assert list(inspect.signature(rt.histogram_bound).parameters) == ["values", "unchecked"]
    with pytest.raises(TypeError, match="takes no out="):
        rt.histogram_bound(tensor([1.0]), out=tensor([0.0]))


def test_eager_calls_are_checked(case, tensor):
    bins, values = rt.from_bins(case.bins), tensor(case.values)
    for call in (rt.take, lambda bins, rows: rt.lookup(bins, 0, rows)):
        with pytest.raises(ValueError, match=r"rows\[1\] is 120"):
            call(bins, tensor([0, 120]))
    with pytest.raises(ValueError, match="bound"):
        rt.histogram(bins, values, bound=1.0)
    with pytest.raises(TypeError, match=r"rowbin\.torch\.from_bins"):
        rt.histogram(case.bins, values)
    with pytest.raises(TypeError, match="rows is bool"):
        rt.take(bins, values[:, 0] > 0, unchecked=True)
    with pytest.raises(ValueError, match="lists 6 rows, but the bins have none"):
        rt.take(rt.take(bins, tensor(ROWS)[:0]), tensor(ROWS), unchecked=True)
    with pytest.raises(ValueError, match="node_ids needs nodes="):
        rt.histogram(bins, values, node_ids=tensor([0] * 120))
    if bins.is_sparse:
        with pytest.raises(ValueError, match="stored is 1, but the rows hold"):
            rt.take(bins, tensor(ROWS), stored=1)


def test_compiled_calls_are_unchecked_but_stay_in_bounds(case, tensor):
    @torch.compile(fullgraph=True, backend="eager")
    def too_little_room(bins, values, rows):
        return rt.histogram(rt.take(bins, rows, stored=2), values[:4], bound=1.0)

    rows = tensor([1, 2, -5, 10**9])
    assert (
        too_little_room(rt.from_bins(case.bins), tensor(case.values), rows).cpu().shape[1] == 1500
    )
