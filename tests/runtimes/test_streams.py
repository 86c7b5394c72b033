"""Where two runtimes meet in one call, the call sees what either has yet to write.

Each control hides the late array's stream from rowbin, and must then get a stale result. It may try
a few times, since streams that share a hardware queue are ordered by accident.
"""

import contextlib
import functools
import itertools

import numpy as np
import pytest
from arrays import host
from streams import RUNTIMES, Jax

import rowbin
import rowbin.jax

pytestmark = pytest.mark.gpu

SIDE = 64
FRESH = itertools.cycle(range(1, SIDE))  # so that no reused memory holds the right answer
PAIRS = [(late, other) for late in ("torch", "cupy", "jax") for other in RUNTIMES if other != late]


@pytest.fixture(scope="module")
def bins():
    """Row r has bin r * SIDE + f in feature f, which tells what a lookup has read."""
    ids = np.arange(SIDE * SIDE).reshape(SIDE, SIDE)
    return rowbin.Binner.from_edges([ids.ravel()] * SIDE).transform(ids, device="cuda")


class Diverted:
    """An array that makes the wrong stream wait for it."""

    def __init__(self, array, stream):
        self.array, self.stream = array, stream

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream=None, **options):
        return self.array.__dlpack__(stream=self.stream.cuda_stream, **options)


def sees_late_number(call, late, other, *, hidden=False):
    """Whether `call(late array, ready array)` gives back the late array's number."""
    late, other, decoy = RUNTIMES[late](), RUNTIMES[other](), RUNTIMES["torch"]().stream
    kept = []  # as freeing waits for the device
    for _ in range(2):  # the first round loads kernels and fills pools, which may wait too
        number = next(FRESH)
        with other.current(), contextlib.nullcontext() if hidden else late.current():
            ready = other.ready(np.int32([0]))
            pending = late.late(np.int32([number]))
            if hidden and isinstance(late, Jax):
                pending = Diverted(pending, decoy)
            kept += ready, pending, call(pending, ready)
            seen = host(kept[-1]).item()
    return seen == number


def assert_ordered(call, late, other):
    assert sees_late_number(call, late, other)
    assert not all(sees_late_number(call, late, other, hidden=True) for _ in range(4))


@pytest.mark.parametrize(("late", "other"), PAIRS)
def test_a_late_array_follows_another_runtimes(bins, late, other):
    assert_ordered(lambda late, ready: bins.lookup(late, ready, unchecked=True), late, other)


@pytest.mark.parametrize(("late", "other"), PAIRS)
def test_a_late_array_leads_another_runtimes(bins, late, other):
    def row_read(late, ready):
        return host(bins.lookup(ready, late, unchecked=True)) // SIDE

    assert_ordered(row_read, late, other)


@pytest.mark.parametrize(("late", "other"), [p for p in PAIRS if p[1] in ("torch", "cupy")])
def test_an_output_is_ready_on_its_own_stream(bins, late, other):
    rows = RUNTIMES["rowbin"]().ready(np.int32([0]))
    assert_ordered(lambda late, out: bins.lookup(late, rows, out=out, unchecked=True), late, other)


@pytest.mark.parametrize(("late", "other"), [*PAIRS, ("torch", None), ("cupy", None)])
def test_borrowed_bins_follow_their_own_runtime(late, other):
    binner = rowbin.Binner.from_edges([np.arange(SIDE)])
    owner = binner.transform([[0], [5]], layout="sparse", device="cuda")
    arrays = owner.row_ptr, owner.values, owner.feature_offsets

    def omitted_bin(late, rows):
        borrowed = rowbin.Bins.borrow(*arrays, late, slots=owner.slots, max_bins=owner.max_bins)
        return borrowed.lookup(0, rows, unchecked=True) if other else host(borrowed.to_dense())[0]

    assert_ordered(omitted_bin, late, other or "host")


@pytest.mark.parametrize("late", ["torch", "cupy"])
def test_jax_operations_follow_another_runtimes_array(bins, late):
    arrays = rowbin.jax.from_bins(bins)
    assert_ordered(functools.partial(rowbin.jax.lookup, arrays, unchecked=True), late, "jax")


@pytest.mark.parametrize(("late", "other"), PAIRS)
def test_ingest_waits_for_each_runtime(late, other):
    def weight(late, ready):
        return rowbin.Metadata(1, label=ready, weight=late).weight

    assert_ordered(weight, late, other)


def offsets_read_late(runtime, *, hidden=False):
    """The last group's winner, by queued work whose offsets a setter then overwrites."""
    runtime = RUNTIMES[runtime]()
    meta = rowbin.Metadata(4, query_boundaries=[0, 1, 4], device="cuda")
    x = runtime.ready(np.float32([0, 9, 0, 1]))
    for _ in range(2):
        meta.set_query([0, 1, 4], in_place=True)
        with runtime.current():
            runtime.stall()
            mask = rowbin.is_max(x, offsets=meta.query_boundaries, unchecked=True)
        with contextlib.nullcontext() if hidden else runtime.current():
            meta.set_query([0, 2, 4], in_place=True)
        runtime.stream.synchronize()
    return host(mask).tolist()


@pytest.mark.parametrize("runtime", ["torch", "cupy"])
def test_a_setter_in_place_waits_for_those_who_read_the_old_values(runtime):
    assert offsets_read_late(runtime) == [1, 1, 0, 0]
    assert any(offsets_read_late(runtime, hidden=True) == [0, 1, 0, 1] for _ in range(4))
