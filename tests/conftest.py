"""What the Python tests share: devices, and the public files to test against."""

import functools
import os
import signal
from pathlib import Path

import pytest

import rowbin

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# A shell starts a background job with Ctrl-C ignored, and Python leaves it so. Some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@functools.cache
def cuda_build():
    return next(backend for backend in rowbin.backends() if backend.name == "cuda")


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail, not skip, without a GPU")


def pytest_configure(config):
    if config.getoption("--require-gpu") and not cuda_build().usable:
        raise pytest.UsageError(f"the CUDA build is not usable: {cuda_build().reason}")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not cuda_build().usable:
        pytest.skip(f"no GPU: {cuda_build().reason}")


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder
