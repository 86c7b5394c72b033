"""What `make` chooses when it is told nothing, and that it heeds what it is told."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")


@pytest.fixture
def program(tmp_path):
    """Puts a shell script first on the PATH."""

    def write(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return write


@pytest.fixture
def value_of(tmp_path):
    def expand(expression, *arguments, **environment):
        (tmp_path / "show.mk").write_text(f"include Makefile\nshow: ; @echo {expression}\n")
        settings = "-f", tmp_path / "show.mk", f"BUILD={tmp_path / 'build'}"
        environment["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
        command = "make", "-s", *settings, *arguments, "show"
        return subprocess.check_output(command, cwd=CHECKOUT, env=environment, text=True).strip()

    return expand


def test_there_is_a_job_for_each_core(program, value_of):
    jobs = "$(filter -j%,$(MAKEFLAGS))"
    program("nproc", "echo 7")
    assert value_of(jobs) == "-j7"
    assert value_of(jobs, "-j3") == "-j3"
    assert value_of(jobs, MAKEFLAGS="-j3") == "-j3"
    assert value_of(jobs, "clean") == ""


@needs_nvcc
@pytest.mark.parametrize(
    ("nvidia_smi", "built"),
    [
        ("echo 8.6", "86"),
        ("printf '9.0\\n8.0\\n9.0\\n6.1\\n'", "80 90"),
        ("echo 99.0", "75 80 90"),
        ("echo 'NVIDIA-SMI has failed'; exit 9", "75 80 90"),
    ],
)
def test_the_build_is_for_the_gpus_that_are_present(program, value_of, nvidia_smi, built):
    program("nvidia-smi", nvidia_smi)
    assert value_of("$(CUDA_ARCH)") == built
    assert value_of("$(CUDA_ARCH)", "CUDA_ARCH=75") == "75"
    assert value_of("$(CUDA_ARCH)", CUDA_ARCH="75") == "75"


@needs_nvcc
def test_the_toolkit_is_that_of_nvcc(program, value_of, tmp_path):
    program("nvcc", f'exec {shutil.which("nvcc")} "$@"')
    flags = value_of("$(CUDA_HEADERS) $(CUDA_LIBS)", CUDA_HOME=str(tmp_path)).split()
    assert Path(flags[1], "cuda_runtime.h").is_file()
    assert any(Path(flag[2:], "libcudart_static.a").is_file() for flag in flags if flag[:2] == "-L")
