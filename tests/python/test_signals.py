"""Ctrl-C, and other signal handlers, in the middle of a call."""

import contextlib
import os
import pickle
import signal
import time

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import rowbin

NOISE = np.random.default_rng(0).random(2**21, np.float32)
X = NOISE[: 1000 * 256].reshape(1000, 256)


@contextlib.contextmanager
def ticking(handler):
    """Calls `handler` every 10 ms, as far as Python gets to run it."""
    previous = signal.signal(signal.SIGALRM, lambda number, frame: handler(frame))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def in_mid_call(action):
    """Runs `action` once, from a handler inside a call into C.

    Signals that wait for a call to end arrive as one. Only a call that heeds them has several
    handled at one instruction of one frame.
    """
    places = []

    def handler(frame):
        if None in places:
            return
        places.append((frame, frame.f_lasti))
        if places[-3:] == [places[-1]] * 3 and "rowbin" in frame.f_globals["__name__"]:
            places.append(None)
            action()

    return ticking(handler)


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def repeated(value, *shape):
    return np.broadcast_to(value, shape)


@pytest.fixture(scope="module")
def binner():
    return rowbin.Binner.fit(X)


def histogram(binner, layout):
    return binner.transform(X, layout=layout).histogram(X[:, :8], rows=repeated(3, 2**25))


# Each would take many seconds of a core, and little memory.
LONG_CALLS = {
    "fit": lambda binner: rowbin.Binner.fit(sliding_window_view(NOISE, 4000)[:200_000]),
    "transform": lambda binner: binner.transform(repeated(0.0, 2**25, 256), layout="sparse"),
    "dense histogram": lambda binner: histogram(binner, "dense"),
    "sparse histogram": lambda binner: histogram(binner, "sparse"),
    "argmax": lambda binner: rowbin.argmax(sliding_window_view(NOISE, 2**17), 1),
}


@pytest.mark.parametrize("call", LONG_CALLS)
def test_ctrl_c_stops_a_long_call(binner, call):
    pressed = []

    def note_and_press():
        pressed.append(time.process_time())
        ctrl_c()

    with pytest.raises(KeyboardInterrupt), in_mid_call(note_and_press):
        LONG_CALLS[call](binner)
    assert time.process_time() - pressed[0] < 0.3 * len(os.sched_getaffinity(0)) + 1
    assert binner.transform(X).histogram(np.ones(len(X), np.float32)).sum() == X.size


def test_unsorted_query_ids_heed_signals_throughout():
    ids = np.arange(2**23) * 2654435761 % 2**32
    metadata, heard = rowbin.Metadata(len(ids)), [time.thread_time()]
    with ticking(lambda frame: heard.append(time.thread_time())):
        metadata.set_query(ids=ids)
    assert np.diff([*heard, time.thread_time()]).max() < 0.3
    assert metadata.queries == len(ids)


def test_a_handler_may_use_the_objects_of_the_call(binner):
    expected, seen = binner.transform(X).to_dense().numpy(), []

    def use_and_leave():
        seen.append(binner.transform(X).to_dense().numpy())
        raise TimeoutError

    with pytest.raises(TimeoutError), in_mid_call(use_and_leave):
        LONG_CALLS["transform"](binner)
    np.testing.assert_array_equal(seen, [expected])


def test_a_handler_may_pickle_metadata_at_any_moment():
    labels = np.arange(2, dtype=np.float32).repeat(50_000).reshape(2, -1)
    meta, saved = rowbin.Metadata(50_000, label=labels[0]), []
    with ticking(lambda frame: saved.append(pickle.dumps(meta))):
        while len(saved) < 30:
            for label in labels:
                meta.set_label(label, in_place=True)
    assert all(np.ptp(pickle.loads(copy).label.numpy()) == 0 for copy in saved)


class TestALongSetter:
    ROWS = 2**29

    @pytest.fixture
    def meta(self):
        return rowbin.Metadata(self.ROWS, query_boundaries=[0, 5, self.ROWS])

    def set_one_query(self, meta):
        meta.set_query(ids=repeated(np.float16(1), self.ROWS))

    def test_ctrl_c_changes_nothing(self, meta):
        with pytest.raises(KeyboardInterrupt), in_mid_call(ctrl_c):
            self.set_one_query(meta)
        assert meta.query_boundaries.tolist() == [0, 5, self.ROWS]

    def test_a_handler_reads_the_old_values(self, meta):
        saved = []

        def save_and_leave():
            saved.append(pickle.dumps(meta))
            ctrl_c()

        with pytest.raises(KeyboardInterrupt), in_mid_call(save_and_leave):
            self.set_one_query(meta)
        assert pickle.loads(saved[0]).query_boundaries.tolist() == [0, 5, self.ROWS]

    def test_a_handler_cannot_set(self, meta):
        refused = pytest.raises(rowbin.StateError, match="signal handler")
        with refused, in_mid_call(meta.set_query):
            self.set_one_query(meta)
        assert meta.queries == 2
        meta.set_query()
        assert meta.queries == 0
