"""The wheel of `make wheel`, as an index and a user would meet it. `make test-wheel` runs this."""

import importlib.metadata
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
WHEEL = Path(os.getenv("WHEEL", ""))
GPUS = os.getenv("WHEEL_ARCH", "").split()

pytestmark = pytest.mark.skipif(not WHEEL.name, reason="`make test-wheel` makes the wheel")


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    zipfile.ZipFile(WHEEL).extractall(folder)
    return folder / "rowbin"


def test_auditwheel_accepts_its_tag():
    assert WHEEL.name.endswith("-cp311-abi3-manylinux_2_28_x86_64.whl")
    report = " ".join(output_of(sys.executable, "-m", "auditwheel", "show", WHEEL).split())
    oldest = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)_', report)
    assert oldest and int(oldest[1]) <= 28, report


def test_it_needs_glibc_alone_and_searches_only_itself(package):
    binaries = [*package.rglob("*.so*"), package / "bin" / "rowbin"]
    facts = output_of("readelf", "--dynamic", *binaries)
    needed = set(re.findall(r"Shared library: \[([\w+-]+)", facts))
    rest_of_glibc = {"libm", "libdl", "libpthread", "librt", "ld-linux-x86-64"}
    assert needed - rest_of_glibc == {"libc", "librowbin"}
    assert set(re.findall(r"path: \[(.*)\]", facts)) == {"$ORIGIN/lib", "$ORIGIN/../lib"}


@pytest.mark.skipif(not GPUS, reason="the wheel is for the CPU alone")
def test_it_has_machine_code_for_each_gpu_and_ptx_for_later_ones(package):
    files = importlib.metadata.files("nvidia-cuda-cuobjdump")
    (cuobjdump,) = (file.locate() for file in files if file.name == "cuobjdump")

    def targets(kind):
        listing = output_of(cuobjdump, f"--list-{kind}", package / "lib" / "librowbin_cuda.so")
        return set(re.findall(r"\.sm_(\d+)\.", listing))

    assert targets("elf") == set(GPUS)
    assert targets("ptx") == {GPUS[-1]}


def test_it_trains_in_a_clean_environment(tmp_path):
    programs = tmp_path / "venv" / "bin"
    output_of(sys.executable, "-m", "venv", "--without-pip", programs.parent)
    output_of(sys.executable, "-m", "pip", "--python", programs / "python", "install", WHEEL)
    clean = {"cwd": tmp_path, "env": {"PATH": str(programs)}}

    learner = re.search(r"```python\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)[1]
    assert output_of("python", "-c", f"{learner}print(len(trees))", **clean) == "100\n"

    (tmp_path / "data").write_text("".join(f"{i % 3} qid:{i // 3} 1:{i % 3}\n" for i in range(90)))
    assert "NDCG@10" in output_of("rowbin", "rank", "data", **clean)

    # With no GPU, the CUDA build still loads and says so.
    verdicts = output_of("rowbin", "backends", **clean)
    assert str(programs.parent) in verdicts
    assert bool(re.search(r"cuda +(chosen|not usable: .*(driver|device))", verdicts)) == bool(GPUS)
