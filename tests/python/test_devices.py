import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same, assert_same_state, features, on, staged

import rowbin


def python(code, **environment):
    """What a fresh interpreter prints."""
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True).strip()


def test_backends_are_listed_with_their_verdicts():
    cuda, cpu = rowbin.backends()
    assert (cuda.name, cpu.name) == ("cuda", "cpu")
    assert (cpu.usable, cpu.reason) == (True, "")
    assert Path(cpu.path).is_file()
    assert bool(cuda.reason) != cuda.usable


def test_host_work_loads_neither_cuda_nor_another_library():
    code = """
import sys, rowbin
rowbin.Binner.fit([[1.0], [2.0]]).transform([[1.0]]).histogram([1.0])
optional = {"cupy", "jax", "narwhals", "pandas", "scipy", "torch"}
print(optional & set(sys.modules), "librowbin_cuda" in open("/proc/self/maps").read())"""
    assert python(code) == "set() False"


def test_only_auto_falls_back(tmp_path):
    (tmp_path / "librowbin_cpu.so").symlink_to(rowbin.backends()[1].path)
    code = """
import rowbin
print(rowbin.Metadata(1, device="auto").device)
try:
    rowbin.Metadata(1, device="cuda")
except RuntimeError as error:
    print(error)"""
    chosen, refusal = python(code, ROWBIN_PLUGIN_DIR=str(tmp_path), ROWBIN_BACKEND="").splitlines()
    assert chosen == "cpu"
    assert refusal.startswith("the cuda build is not usable: cannot open it")


def test_auto_heeds_the_environment(device, monkeypatch):
    monkeypatch.setenv("ROWBIN_BACKEND", device)
    assert rowbin.Metadata(1, device="auto").device.startswith(device)


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", 0])
def test_unknown_devices(name):
    with pytest.raises(ValueError, match="must be 'cpu', 'cuda', 'cuda:N' or 'auto'"):
        rowbin.Metadata(1, device=name)


@pytest.mark.gpu
@pytest.mark.parametrize("source", ["cpu", "cuda"])
@pytest.mark.parametrize("target", [None, "cpu", "cuda", "cuda:0"])
def test_ingest_follows_the_data_unless_told(source, target):
    x = features()
    bins = staged(on(source, x)[::-2, 1:], device=target)
    assert bins.device == ("cpu" if (target or source) == "cpu" else "cuda:0")
    assert_same_state(bins, staged(x[::-2, 1:]))


@pytest.mark.gpu
def test_a_missing_gpu_is_named():
    with pytest.raises(ValueError, match="device is 99"):
        rowbin.Metadata(1, device="cuda:99")


@pytest.mark.gpu
def test_cupy_sparse_input():
    from cupyx.scipy import sparse

    x = features()
    assert_same_state(staged(sparse.csr_matrix(on("cuda", x))), staged(x))


@pytest.mark.gpu
def test_work_joins_cupys_current_stream():
    import cupy

    stall = cupy.RawKernel(
        """extern "C" __global__ void stall(float *x) {
            for (long long start = clock64(); clock64() - start < 200000000;) {}
            x[7] = 1;
        }""",
        "stall",
    )
    x = cupy.zeros(10, np.float32)
    rowbin.argmax(x)
    for call, expected in [
        (rowbin.argmax, np.int64(7)),
        (lambda x: rowbin.Metadata(10, label=x).label, np.float32(np.arange(10) == 7)),
        (
            lambda x: rowbin.Metadata(10, label=x, device="cpu").label,
            np.float32(np.arange(10) == 7),
        ),
    ]:
        with cupy.cuda.Stream(non_blocking=True):
            call(x)  # so that no first allocation waits for the device below
            x.fill(0)
            stall((1,), (1,), (x,))
            assert_same(call(x), expected)
