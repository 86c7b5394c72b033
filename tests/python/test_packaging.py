"""As `pip install git+URL` goes: from a repository, to a wheel, to a fresh environment."""

import os
import shutil
import subprocess
import symtable
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import rowbin

CHECKOUT = Path(__file__).parents[2]
SOURCES = "abi", "host", "kernels", "plugin", "scripts", "Makefile", "*.md", "*.toml", "*.py"


def run(*command, cwd, **environment):
    inherited = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    result = subprocess.run(
        command, cwd=cwd, env=inherited | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    pytest.importorskip("setuptools")
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    repository, dist = tmp_path_factory.mktemp("repository"), tmp_path_factory.mktemp("dist")
    git = "git", f"--git-dir={repository}", "-c", "user.name=test", "-c", "user.email=test@invalid"
    run(*git, "init", "--bare", cwd=dist)
    run(*git, "--work-tree=.", "add", *SOURCES, cwd=CHECKOUT)
    run(*git, "--work-tree=.", "commit", "--no-gpg-sign", "-m", "As it is now", cwd=CHECKOUT)
    pip = sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", "--no-index"
    run(*pip, f"git+{repository.as_uri()}", cwd=dist, CUDA="0", CFLAGS="-O0")
    (built,) = dist.glob("*.whl")
    return built


def test_the_wheel_is_for_every_python_and_carries_its_libraries(wheel):
    assert wheel.name.startswith(f"rowbin-{rowbin.__version__}-cp311-abi3-linux")
    wanted = ["py.typed", "_core.abi3.so", "lib/librowbin.so.1", "lib/librowbin_cpu.so"]
    assert {f"rowbin/{name}" for name in wanted} <= set(zipfile.ZipFile(wheel).namelist())


def test_the_installed_package_and_command_work_with_numpy_alone(wheel, tmp_path):
    venv, numpy_alone = tmp_path / "venv", tmp_path / "path"
    python = venv / "bin" / "python"
    run(sys.executable, "-m", "venv", "--without-pip", venv, cwd=tmp_path)
    pip = sys.executable, "-m", "pip", "--python", python
    run(*pip, "install", "--no-index", "--no-deps", wheel, cwd=tmp_path)
    numpy_alone.mkdir()
    for part in Path(np.__file__).parents[1].glob("numpy*"):
        (numpy_alone / part.name).symlink_to(part)
    settings = {"cwd": tmp_path, "PYTHONPATH": str(numpy_alone), "PATH": str(venv / "bin")}

    code = "import rowbin; print(rowbin.is_max([1, 3, 2]), rowbin.backends()[1].path)"
    assert run(python, "-c", code, **settings).startswith(f"[0 1 0] {venv}")
    assert str(venv) in run("rowbin", "backends", **settings)


def test_no_comprehension_hides_a_global_that_its_function_uses():
    """Python 3.12.3 then takes the global for an unbound local."""
    for path in Path(rowbin.__file__).parent.glob("*.py"):
        scopes = [symtable.symtable(path.read_text(), path.name, "exec")]
        for scope in scopes:
            inner = scope.get_children()
            scopes += inner
            loops = [each for each in inner if each.get_name().endswith("comp")]
            hidden = {name for loop in loops for name in loop.get_locals()}
            used = {name for loop in loops for name in loop.get_globals()}
            assert not hidden & used, f"{path.name}: {scope.get_name()}"
