"""Tests that need a process in which rowbin has not yet used a GPU. test_allocator.py starts it."""

import cupy
import pytest
import torch

import rowbin
import rowbin.torch

rowbin.torch.use_caching_allocator()

ROWS, FEATURES = 1 << 20, 32


@pytest.fixture(scope="module")
def x():
    return torch.randn(ROWS, FEATURES, device="cuda")


@pytest.fixture(scope="module")
def binner(x):
    return rowbin.Binner.fit(x)


@pytest.fixture(scope="module")
def bins(binner, x):
    return binner.transform(x)


@pytest.fixture(scope="module")
def grower(binner):
    return rowbin.Grower(binner, num_leaves=16, max_depth=4)


@pytest.fixture(scope="module")
def gradients(x):
    return x[:, 0].sin() + x[:, 1]


@pytest.fixture(scope="module")
def leaves(binner, grower, x, gradients):
    """As the CPU finds them."""
    return grower.grow(binner.transform(x.cpu()), gradients.cpu())[1].cuda()


def test_bins_and_scratch_are_torchs(binner, bins, grower, x, gradients, leaves):
    assert torch.equal(grower.grow(bins, gradients)[1], leaves)
    before = torch.cuda.memory_allocated()
    more = binner.transform(x)
    assert torch.cuda.memory_allocated() - before >= ROWS * FEATURES
    del more
    assert torch.cuda.memory_allocated() == before
    torch.cuda.reset_peak_memory_stats()
    grower.grow(bins, gradients)
    assert torch.cuda.max_memory_allocated() - before > 2 * leaves.nbytes


def test_memory_that_torch_has_cached_is_put_to_use(binner, x):
    torch.empty(32 * ROWS * FEATURES, dtype=torch.uint8, device="cuda")
    allocated, reserved = torch.cuda.memory_allocated(), torch.cuda.memory_reserved()
    held = [binner.transform(x) for _ in range(8)]
    assert torch.cuda.memory_allocated() - allocated >= len(held) * ROWS * FEATURES
    assert torch.cuda.memory_reserved() - reserved < ROWS * FEATURES


def test_running_out_is_an_error_that_passes(bins, grower, gradients, leaves):
    scores = torch.zeros((), device="cuda").expand(2**31 - 1, 1000)
    with pytest.raises(MemoryError, match="CUDA out of memory"):
        rowbin.Metadata(len(scores), init_score=scores)
    assert torch.equal(grower.grow(bins, gradients)[1], leaves)


def test_a_graph_keeps_its_scratch_and_outlasts_a_release(
    binner, bins, grower, x, gradients, leaves
):
    arrays, garbage, graph = (
        rowbin.torch.from_bins(bins),
        binner.transform(x),
        torch.cuda.CUDAGraph(),
    )
    rowbin.torch.grow(grower, arrays, gradients)
    with torch.cuda.graph(graph):
        captured = rowbin.torch.grow(grower, arrays, gradients)[1]
        del garbage
    others = [torch.full((1 << size,), 7, device="cuda") for size in range(8, 26)]
    graph.replay()
    assert torch.equal(captured, leaves)
    assert all((other == 7).all() for other in others)


def test_the_compilers_own_graphs(bins, grower, gradients, leaves):
    arrays = rowbin.torch.from_bins(bins)
    rowbin.torch.grow(grower, arrays, gradients)
    grow = torch.compile(lambda g: rowbin.torch.grow(grower, arrays, g)[1], backend="cudagraphs")
    for _ in range(3):
        assert torch.equal(grow(gradients), leaves)


def test_a_call_on_another_runtimes_stream_waits_before_torch_reuses_its_scratch(
    bins, grower, gradients, leaves
):
    theirs = cupy.from_dlpack(gradients)
    torch.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        for _ in range(2):  # the first loads kernels, which waits too
            with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
                torch.cuda._sleep(50_000_000)
            found = grower.grow(bins, theirs, unchecked=True)[1]
            assert stream.done
    assert torch.equal(torch.from_dlpack(found), leaves)


def test_the_last_release_waits_for_other_streams(binner, x):
    values = torch.from_dlpack(binner.transform(x).values)
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(50_000_000)
    del values
    assert stream.query()
