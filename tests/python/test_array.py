"""`rowbin.Array`, and arrays that come in through plain DLPack."""

import ctypes
import gc
import pickle
import weakref

import numpy as np
import pytest
from arrays import assert_same, features, on, staged

import rowbin

SCORES = np.arange(6.0).reshape(3, 2)


class Legacy:
    """An array of a library from before DLPack 1.0, as producer and as consumer."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def stored(device="cpu"):
    return rowbin.Metadata(3, init_score=SCORES, device=device).init_score


def test_attributes(device):
    array = stored(device)
    assert (array.shape, array.ndim, array.size, array.nbytes, len(array)) == ((3, 2), 2, 6, 48, 3)
    assert array.dtype == np.float64
    assert repr(array) == f"rowbin.Array(shape=(3, 2), dtype=float64, device='{array.device}')"
    assert_same(np.asarray(array), SCORES)
    assert_same(np.from_dlpack(array, device="cpu"), SCORES)
    assert int(rowbin.argmax(array)) == 5


def test_pickling(device):
    copy = pickle.loads(pickle.dumps(stored(device)))
    assert copy.device.startswith(device)
    assert_same(copy, SCORES)


def test_host_exports_share_memory_and_are_read_only():
    array = stored()
    for export in (array.numpy(), np.asarray(array), np.from_dlpack(array)):
        assert np.shares_memory(export, array.numpy())
        assert export.ctypes.data % 64 == 0
        assert not export.flags.writeable
    assert not staged(features()).to_dense().numpy().flags.writeable


def test_both_capsule_kinds_go_out():
    array = stored()
    assert '"dltensor"' in repr(array.__dlpack__())
    assert '"dltensor_versioned"' in repr(array.__dlpack__(max_version=(1, 3)))
    assert_same(np.from_dlpack(Legacy(array)), SCORES)


def test_a_legacy_capsule_comes_in(device):
    mask = rowbin.is_max(Legacy(on(device, SCORES)), 0)
    assert isinstance(mask, rowbin.Array)
    assert mask.tolist() == [[0, 0], [0, 0], [1, 1]]


def test_a_copy_is_writable_and_apart():
    array = stored()
    copy = np.from_dlpack(array, copy=True)
    assert_same(copy, SCORES)
    copy[:] = 0
    assert_same(array, SCORES)
    with pytest.raises(BufferError):
        array.__dlpack__(dl_device=(2, 0))


def flags_in(capsule):
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    return ctypes.c_uint64.from_address(tensor + 24).value


def test_a_copy_says_that_it_is_one(device):
    read_only, is_copied = 1, 2
    for options, flags in [
        ({}, read_only),
        ({"copy": False}, read_only),
        ({"copy": True}, is_copied),
        ({"dl_device": (1, 0)}, read_only if device == "cpu" else is_copied),
    ]:
        assert flags_in(stored(device).__dlpack__(max_version=(1, 0), **options)) == flags


def test_an_array_that_lends_a_copy_is_no_output():
    class Copying(Legacy):
        def __dlpack__(self, **options):
            return self.array.__dlpack__(**options, copy=True)

    assert int(rowbin.argmax(Copying(SCORES))) == 5
    with pytest.raises(ValueError, match="pass a writable array"):
        rowbin.fill_is_max(Copying(np.zeros(3)), 1)


def test_exports_outlive_their_owners(device):
    x = features()
    expected = staged(x, layout="sparse")
    bins, meta = staged(x, layout="sparse", device=device), rowbin.Metadata(3, device=device)
    meta.set_init_score(SCORES)
    consumer = np if device == "cpu" else pytest.importorskip("cupy")
    values, scores = consumer.from_dlpack(bins.values), consumer.from_dlpack(meta.init_score)
    row_ptr = bins.state()["row_ptr"]
    meta.set_init_score(-SCORES)
    del bins, meta
    gc.collect()
    _reusing_the_memory = [staged(-x, layout="sparse", device=device) for _ in range(4)]
    assert_same(values, expected.values)
    assert_same(row_ptr, expected.row_ptr)
    assert_same(scores, SCORES)


def test_inputs_are_not_kept():
    label = np.ones(3)
    alive = weakref.ref(label)
    meta = rowbin.Metadata(3, label=label)
    rowbin.is_max(label)
    del label
    assert alive() is None
    assert meta.label.tolist() == [1, 1, 1]
