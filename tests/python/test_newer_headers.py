"""One wheel serves every Python from 3.11 on, whichever of them built it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]

# Calls that give None, and one that takes text.
EXERCISE = """
import sys, numpy as np, rowbin
x = np.ones(3, np.float32)
bins, meta = rowbin.Binner.fit(x[:, None]).transform(x[:, None]), rowbin.Metadata(3)

def count_after_calls():
    for _ in range(1000):
        rowbin.is_max(x), rowbin.fill_is_max(x, 0), rowbin.Metadata(3).label, bins.to_dense()
        meta.set_label(x), meta.set_query(), bins.lookup(0), bins.histogram(x)
    return [sys.getrefcount(singleton) for singleton in (None, True, False)]

first, second = count_after_calls(), count_after_calls()
assert np.allclose(first, second, rtol=0, atol=100), (first, second)
assert rowbin.Binner.from_edges([[1]], column_names=["a"]).column_names == ("a",)
"""


def python_with_headers(version):
    """From the PATH or from pyenv."""
    pyenv = Path(os.getenv("PYENV_ROOT", Path.home() / ".pyenv"))
    ask = "import os, sysconfig; os.stat(sysconfig.get_path('include') + '/Python.h')"
    for python in (*pyenv.glob(f"versions/{version}.*/bin/python"), f"python{version}"):
        if shutil.which(python) and not subprocess.run([python, "-c", ask]).returncode:
            return python
    return pytest.skip(f"Python {version} is not installed with its headers")


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return tmp_path_factory.mktemp("build")


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="needs the oldest Python")
@pytest.mark.parametrize("version", ["3.12", "3.13", "3.14"])
def test_what_a_newer_python_built_runs_on_the_oldest(version, build):
    settings = f"BUILD={build}", f"PYTHON={python_with_headers(version)}", "CUDA=0", "CFLAGS=-O0"
    make = "make", "-W", "host/python/extension/binding.h"
    plain = {"PATH": os.environ["PATH"]}
    subprocess.run([*make, *settings, "python"], cwd=CHECKOUT, env=plain, check=True)
    command = sys.executable, "-c", EXERCISE
    subprocess.run(command, env={"PYTHONPATH": build / "python"}, check=True)


def test_no_format_needs_the_headers_of_its_own_python():
    """From 3.13 on, the headers no longer tell an older Python what a length after '#' is."""
    formats = r'Py(?:Arg_Parse|_BuildValue|Object_Call)\w*\([^";]*"([^"]*)"'
    sources = (CHECKOUT / "host/python/extension").glob("*.[ch]")
    found = [text for source in sources for text in re.findall(formats, source.read_text())]
    assert found
    assert [text for text in found if "#" in text] == []
