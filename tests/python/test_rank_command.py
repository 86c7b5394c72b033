"""`rowbin rank` beside the same loop in Python, and on a terminal."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same

import rowbin

BUILD = Path(rowbin.backends()[-1].path).parents[1]
SAMPLE = BUILD / "examples" / "ranking_sample.txt"
RANK = [BUILD / "bin" / "rowbin", "rank", SAMPLE]


@pytest.mark.parametrize("trees", [0, 6])
def test_python_loads_its_model_and_grows_the_same(trees, device, tmp_path):
    random = np.random.default_rng(0)
    sides = {"weight_file": tmp_path / "weights", "init_file": tmp_path / "init"}
    for path in sides.values():
        np.savetxt(path, random.random(279) + 0.5)
    options = {"num_leaves": 6, "max_depth": 3, "learning_rate": 0.3, "min_data_in_leaf": 7}
    options |= {"min_sum_hessian_in_leaf": 0.2, "min_gain_to_split": 0.05, "max_delta_step": 1.2}
    options |= {"lambda_l1": 0.01, "lambda_l2": 0.5}
    given = {**sides, **options, "trees": trees, "truncation": 8, "backend": device}
    given |= {"output": tmp_path / "model", "scores_out": tmp_path / "scores"}
    words = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
    report = json.loads(subprocess.check_output([*RANK, "--json", *words]))

    data = rowbin.stage(SAMPLE, **sides, device="cpu")
    grower, first = rowbin.Grower(data.binner, **options), data.metadata.init_score.numpy()[:, 0]
    forest, scores = rowbin.Forest.load(tmp_path / "model"), first.copy()
    assert len(forest.trees) == trees
    for theirs in forest.trees:
        lambdas = data.metadata.lambdarank(scores, truncation=8)
        ours, _ = grower.grow(data.bins, *lambdas, scores=scores)
        for array, stored in zip(ours, theirs, strict=True):
            assert_same(array, stored)
    assert_same(np.loadtxt(tmp_path / "scores"), scores)
    np.testing.assert_allclose(first + forest.predict(data.bins), scores, 1e-12)
    figures = [report["train"][f"ndcg@{k}"] for k in (1, 3, 5, 10)]
    assert figures == data.metadata.ndcg(scores).tolist()


def test_a_terminal_shows_progress_and_ctrl_c_leaves_no_file(tmp_path):
    ours, theirs = pty.openpty()
    command = [
        *RANK,
        "--backend=cpu",
        "--trees=1000000",
        "--num-leaves=2",
        "-o",
        tmp_path / "model",
    ]
    with subprocess.Popen(command, stderr=theirs) as process, os.fdopen(ours, "rb", 0) as terminal:
        os.close(theirs)
        shown = b""
        while b" trees of 1000000 [" not in shown:
            shown += terminal.read(100)
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT
    assert not list(tmp_path.iterdir())
