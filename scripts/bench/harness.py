"""Timing, memory readings, and running peers that may be absent."""

from __future__ import annotations

import ctypes
import gc
import importlib.util
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from .results import Figure, Row

Work = Callable[[], object]

PEER_PACKAGES = {
    "NumPy": "numpy",
    "SciPy": "scipy",
    "torch": "torch",
    "torch.compile": "torch",
    "JAX": "jax",
    "XGBoost": "xgboost",
    "LightGBM": "lightgbm",
    "scikit-learn": "sklearn",
    "bonsai": "bonsai",
    "falcata": "falcata",
}

SHORTEST_SAMPLE = 0.005  # seconds; quicker calls are repeated back to back
TIME_PER_FIGURE = 1.0
MOST_SAMPLES, TURNS = 9, 15


def check(holds: object, what: str) -> None:
    if not holds:
        raise AssertionError(f"wrong result: {what}")


@dataclass(frozen=True)
class Bench:
    device: str
    scale: float
    without: tuple[str, ...]

    @property
    def on_gpu(self) -> bool:
        return self.device == "cuda"

    def scaled(self, rows: int) -> int:
        return max(1, round(rows * self.scale))

    def peers(self, *names: str) -> list[str]:
        return [
            name
            for name in names
            if name not in self.without and importlib.util.find_spec(PEER_PACKAGES[name])
        ]

    def wait(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()

    def sample(self, work: Work, calls: int) -> float:
        self.wait()
        start = time.perf_counter()
        for _ in range(calls):
            result = work()
        if hasattr(result, "block_until_ready"):
            result.block_until_ready()
        self.wait()
        return (time.perf_counter() - start) / calls

    def time(self, work: Work) -> Figure:
        """Wall time per call. The first call is a warm-up unless it uses up the time allowed."""
        first = self.sample(work, 1)
        if first > 2 * TIME_PER_FIGURE:
            return Figure.of(first)
        once = self.sample(work, 1)
        calls = max(1, round(SHORTEST_SAMPLE / once))
        count = max(3, min(MOST_SAMPLES, int(TIME_PER_FIGURE / once)))
        return Figure.of(*(self.sample(work, calls) for _ in range(count)))

    def time_in_turns(self, *works: Work) -> list[Figure]:
        """For a close comparison: the samples alternate, so that a slow spell falls on all."""
        for work in works:
            self.sample(work, 1)
        calls = max(1, round(SHORTEST_SAMPLE / self.sample(works[0], 1)))
        turns = [[self.sample(work, calls) for work in works] for _ in range(TURNS)]
        return [Figure.of(*samples) for samples in zip(*turns, strict=True)]

    def memory_in_use(self) -> int:
        if self.on_gpu:
            free, total = torch.cuda.mem_get_info()
            return int(total - free)
        return _process_status("VmRSS")

    def settle_memory(self) -> int:
        """Gives back what allocators have cached, so that a later reading shows growth."""
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        if self.on_gpu:
            torch.cuda.empty_cache()
        return self.memory_in_use()

    @contextmanager
    def cache_restored(self) -> Iterator[None]:
        """Gives back any of the GPU's L2 cache that the work keeps reserved, as falcata does."""
        if not self.on_gpu:
            yield
            return
        cuda = importlib.import_module("cuda.bindings.runtime")  # which comes with torch
        limit = cuda.cudaLimit.cudaLimitPersistingL2CacheSize
        _, reserved = cuda.cudaDeviceGetLimit(limit)  # None on a GPU that cannot reserve any
        try:
            yield
        finally:
            if cuda.cudaDeviceGetLimit(limit)[1] != reserved:
                reset = cuda.cudaCtxResetPersistingL2Cache()
                statuses = {*reset, *cuda.cudaDeviceSetLimit(limit, reserved)}
                if statuses != {cuda.cudaError_t.cudaSuccess}:
                    raise RuntimeError(f"cannot restore the GPU's cache: {statuses}")

    def peak_memory(self, work: Work) -> Figure:
        """How far memory rises during a call: exact on the host, polled on a GPU."""
        before = self.settle_memory()
        if not self.on_gpu:
            Path("/proc/self/clear_refs").write_text("5")
            work()
            return Figure.of(_process_status("VmHWM") - before)
        results: list[object] = []
        thread = threading.Thread(target=lambda: results.append(work()))
        thread.start()
        peak = before
        while thread.is_alive():
            peak = max(peak, self.memory_in_use())
        check(results, "the call failed")
        return Figure.of(max(peak, self.memory_in_use()) - before)


def _process_status(name: str) -> int:
    kibibytes = re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes[0])


@contextmanager
def peer_may_fail(row: Row, peer: str) -> Iterator[None]:
    """A peer that cannot do a piece of work becomes a note, and the run goes on."""
    try:
        yield
    except Exception as failure:
        row.notes[peer] = f"did not run: {type(failure).__name__}: {failure}".splitlines()[0][:200]
