"""rowbin's memory from torch's allocator."""

import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode

import rowbin
import rowbin.torch
from rowbin._devices import HOST, Device

FEATURES = np.random.default_rng(0).normal(size=(50_000, 8))


@pytest.fixture(scope="module")
def borrower():
    """The CPU with torch's allocator, which only tests ask for."""
    if not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
        pytest.skip(f"torch {torch.__version__} has no exchange table")
    return Device(HOST, torch.Tensor.__dlpack_c_exchange_api__)


def test_torch_sees_bins_come_and_go(borrower):
    binner = rowbin.Binner.fit(FEATURES)
    with torch.profiler.profile(profile_memory=True) as profile:
        bins = binner.transform(FEATURES, layout="dense", device=borrower)
        values = bins.values
        del bins
        assert np.array_equal(values, binner.transform(FEATURES, layout="dense").values)
        del values
    changes = [event.self_cpu_memory_usage for event in profile.events()]
    assert max(changes) == FEATURES.size == -min(changes)


def test_any_thread_may_make_the_last_release(borrower):
    binner = rowbin.Binner.fit(FEATURES)
    held = [binner.transform(FEATURES, device=borrower)]
    ids = held[0].to_dense()
    thread = threading.Thread(target=held.clear)
    thread.start()
    thread.join()
    assert np.array_equal(binner.transform(FEATURES, device=borrower).to_dense(), ids)


def test_torchs_refusal_is_quoted(borrower):
    rows = np.broadcast_to(np.float32(0), (2**31 - 1, 2**17))
    with pytest.raises(MemoryError, match=r"allocator refused \d+ bytes: .*DefaultCPUAllocator"):
        rowbin.Metadata(len(rows), init_score=rows, device=borrower)


@pytest.mark.filterwarnings("ignore:.*data pointer of FakeTensor")
def test_a_tracers_tensors_are_not_taken_for_memory(borrower):
    binner = rowbin.Binner.fit(FEATURES)
    with FakeTensorMode(), pytest.raises(MemoryError, match="allocator"):
        binner.transform(FEATURES, device=borrower)


@pytest.mark.gpu
def test_it_is_too_late_once_a_gpu_is_in_use():
    rowbin.Binner.fit(FEATURES, device="cuda")
    with pytest.raises(rowbin.StateError, match="already uses cuda:0"):
        rowbin.torch.use_caching_allocator()


@pytest.mark.gpu
def test_on_a_gpu():
    cases = Path(__file__).with_name("with_caching_allocator.py")
    subprocess.run([sys.executable, "-m", "pytest", "-q", cases], check=True, timeout=600)
