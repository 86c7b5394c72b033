"""Threads, fork and memory."""

import contextlib
import ctypes
import functools
import gc
import itertools
import multiprocessing
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from arrays import assert_same, features, on, staged

import rowbin

X = features(rows=50_000)
VALUES = np.random.default_rng(0).normal(size=(len(X), 2)).astype(np.float32)


def whole_job(device):
    return staged(on(device, X)).histogram(on(device, VALUES))


def test_threads_share_a_device_and_its_objects(device):
    bins, expected = staged(on(device, X)), whole_job("cpu")
    jobs = [lambda: whole_job(device), lambda: bins.histogram(on(device, VALUES))] * 8
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(lambda job: job(), jobs):
            assert_same(result, expected)


def test_threads_may_set_and_read_one_metadata():
    meta = rowbin.Metadata(10_000, label=np.zeros(10_000))

    def set_and_read(value):
        meta.set_label(np.full(10_000, value))
        return len(np.unique(meta.label.numpy()))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(set_and_read, range(400))) == {1}


@contextlib.contextmanager
def relabelled(meta):
    """A thread keeps overwriting the labels, with all zeros and all ones in turn."""
    labels, stop = (
        np.arange(2, dtype=np.float32).repeat(meta.rows).reshape(2, -1),
        threading.Event(),
    )

    def overwrite():
        for label in itertools.takewhile(lambda _: not stop.is_set(), itertools.cycle(labels)):
            meta.set_label(label, in_place=True)

    with ThreadPoolExecutor(1) as pool:
        overwriting = pool.submit(overwrite)
        try:
            yield
        finally:
            stop.set()
        overwriting.result()


def is_of_one_moment(meta):
    return np.ptp(meta.label.numpy()) == 0


def test_what_is_saved_during_a_setter_is_of_one_moment(device, tmp_path):
    x = np.zeros((1_000_000, 1), np.float32)
    binner, meta = rowbin.Binner.fit(x), rowbin.Metadata(len(x), label=x, device=device)
    data = rowbin.Staged(binner, binner.transform(x, device=device), meta)
    with relabelled(meta):
        for _ in range(30):
            data.save(tmp_path / "data")
            assert is_of_one_moment(rowbin.load(tmp_path / "data", "cpu").metadata)
            assert is_of_one_moment(pickle.loads(pickle.dumps(meta)))


def test_other_threads_run_during_a_call():
    """Python is told never to switch, so the other thread runs only if a call lets it."""
    gate, ran, x = threading.Lock(), [], np.zeros(1_000_000, np.float32)
    out, interval = np.empty_like(x), sys.getswitchinterval()
    gate.acquire()
    other = threading.Thread(target=lambda: ran.append(gate.acquire()))
    other.start()
    sys.setswitchinterval(1000)
    try:
        gate.release()
        assert any(rowbin.is_max(x, out=out) is out and ran for _ in range(5000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def in_a_fork(function, *arguments):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(function, arguments).get(timeout=120)


forks = pytest.mark.filterwarnings("ignore:.*fork")


@forks
def test_the_cpu_build_works_after_fork():
    expected = whole_job("cpu")
    assert_same(in_a_fork(whole_job, "cpu"), expected)


@forks
def test_a_fork_during_a_setter_inherits_whole_metadata():
    meta = rowbin.Metadata(1_000_000, label=np.zeros(1_000_000))

    def read_and_set():
        assert is_of_one_moment(meta)
        meta.set_label(None)

    with relabelled(meta):
        for _ in range(10):
            child = multiprocessing.get_context("fork").Process(target=read_and_set)
            child.start()
            child.join(60)
            child.kill()
            assert child.exitcode == 0


@forks
@pytest.mark.gpu
def test_the_cuda_build_refuses_after_fork():
    make = functools.partial(rowbin.Metadata, 1, label=[1], device="cuda")
    make()
    with pytest.raises(RuntimeError, match="forked"):
        in_a_fork(make)


class HeapFigures(ctypes.Structure):
    _fields_ = [("figures", ctypes.c_size_t * 10)]


def memory_in_use():
    """Python's small blocks, and the bytes that malloc has handed out."""
    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = HeapFigures
    figures = mallinfo2().figures
    mapped, allocated = figures[4], figures[7]
    return np.array([sys.getallocatedblocks(), mapped + allocated])


def test_no_leak_over_100_000_calls():
    x, values = X[:8, :2].copy(), VALUES[:8].copy()
    binner = rowbin.Binner.fit(x)
    bins, meta = binner.transform(x, layout="sparse"), rowbin.Metadata(8, label=values[:, 0])
    state = binner.state()

    def fail():
        with contextlib.suppress(ValueError):
            meta.set_label(x)

    calls = [
        lambda: rowbin.is_max(x, 1),
        lambda: rowbin.argmax(values[:, 0], offsets=[0, 3, 8]),
        lambda: rowbin.fill_is_max(np.empty(3), 1),
        lambda: rowbin.Metadata(8, weight=values[:, 0]).state(),
        lambda: meta.set_query(sizes=[3, 5]),
        lambda: meta.label.numpy(),
        lambda: meta.label.__dlpack__(),
        lambda: meta.label.__dlpack__(max_version=(1, 0), copy=True),
        lambda: rowbin.Binner.fit(x).edges(0),
        lambda: rowbin.Binner.from_state(state),
        lambda: rowbin.Binner.from_edges([[1]], column_names=["a"]).column_names,
        lambda: binner.transform(x),
        lambda: rowbin.Bins.from_state(bins.state()),
        lambda: rowbin.Bins.from_row_wise([0, 1], [1], [0, 2]),
        lambda: bins.take([1, 2]),
        lambda: bins.lookup(0),
        lambda: bins.to_dense(),
        lambda: bins.histogram(values, bound=9),
        lambda: rowbin.histogram_bound(values),
        fail,
    ]

    def repeat(rounds):
        for _ in range(rounds):
            for call in calls:
                call()
        return memory_in_use(), sys.getrefcount(x), sys.getrefcount(values)

    laps = 4
    rounds = 100_000 // len(calls) // laps
    readings = [repeat(200), *(repeat(rounds) for _ in range(laps))]
    assert readings[-1][1:] == readings[0][1:]
    # A leak in any one call would cost a block, or at least 16 bytes, in each round of every lap.
    # Python's own tables may grow once, so the quietest lap is the one that counts.
    growth = np.diff([memory for memory, *_ in readings], axis=0).min(axis=0)
    np.testing.assert_array_less(growth, [rounds / 2, rounds * 8])
