"""The LambdaRank example, run as its readers run it."""

import functools
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
RANKER = HERE.parents[1] / "host" / "examples" / "ranker.py"
LIGHTGBM_NDCG = [0.5937, 0.6467, 0.6703, 0.7478]  # from scripts/ranker_curve.py


@functools.cache
def progress(*arguments, processes=None):
    """Each printed line, as a tree's number and NDCG@1, 3, 5 and 10."""
    torchrun = [HERE / "torchrun_on_loopback.py", f"--nproc-per-node={processes}"]
    command = [sys.executable, *(torchrun if processes else []), RANKER, *arguments]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    lines = [line for line in printed.splitlines() if line.startswith("tree")]
    return [[float(number) for number in re.findall(r" ([\d.]+)", line)] for line in lines]


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    """Training and test files whose grades follow two of eight features."""
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("ranker")
    for name, queries in (("train", 120), ("test", 40)):
        with (folder / name).open("w") as file:
            for query in range(queries):
                for row in random.random((random.integers(1, 40), 8)):
                    grade = int(3 * row[0] * row[1] + random.random() / 2)
                    entries = (f"{f}:{value:.3f}" for f, value in enumerate(row) if value > 0.3)
                    print(grade, f"qid:{query}", *entries, file=file)
    return folder / "train", folder / "test", "--trees=10"


def test_it_reaches_lightgbm(shared_data, device):
    files = (shared_data / "lambdarank" / name for name in ("rank.train", "rank.test"))
    lines = progress(*files, f"--device={device}")
    assert [line[0] for line in lines] == [1, *range(10, 101, 10)]
    assert lines[-1][1:] == LIGHTGBM_NDCG


def test_it_learns_the_same_under_torchrun(made_up, device):
    alone = progress(*made_up, "--device=cpu")
    assert alone[0][4] < alone[-1][4] > 0.9
    processes = 2 if device == "cpu" else 1  # NCCL wants a GPU for each
    assert progress(*made_up, f"--device={device}", processes=processes) == alone
