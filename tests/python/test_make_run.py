"""`make run`, on what is already built."""

import os
import subprocess
from pathlib import Path

import pytest

import rowbin

CHECKOUT = Path(__file__).parents[2]
BUILD = Path(rowbin.backends()[-1].path).parents[1]
SAMPLE = BUILD / "examples" / "ranking_sample.txt"


@pytest.fixture
def make_run(tmp_path):
    def run(lines):
        data = tmp_path / "my data.txt"
        data.write_text("".join(f"{line}\n" for line in lines))
        settings = f"BUILD={BUILD}", f"DATA={data}", f"SCORES={tmp_path / 'scores'}"
        command = "make", "--assume-old=all", f"--assume-old={SAMPLE}", *settings, "run"
        plain = {"PATH": os.environ["PATH"], "ROWBIN_BACKEND": "cpu"}
        return subprocess.run(command, cwd=CHECKOUT, env=plain, capture_output=True, text=True)

    return run


def table_of(finished):
    """The heading and the lines that `rowbin top` printed."""
    assert finished.returncode == 0, finished.stderr
    return [line.split("\t") for line in finished.stdout.splitlines() if "\t" in line]


def test_each_querys_best_row_is_learned(make_run):
    finished = make_run(f"{row % 3} qid:{row // 3 + 7} 1:{row % 3}" for row in range(90))
    heading, *best = table_of(finished)
    assert "NDCG@10" in finished.stdout
    assert heading == ["query", "row", "label", "score"]
    assert [line[:3] for line in best] == [[f"{q + 7}", f"{3 * q + 2}", "2"] for q in range(30)]


def test_rows_without_queries_make_one(make_run):
    finished = make_run(f"{row % 3} 1:{row % 3}" for row in range(90))
    assert "all rows make one query" in finished.stderr
    assert [line[:3] for line in table_of(finished)] == [["query", "row", "label"], ["0", "2", "2"]]


def test_labels_that_are_no_grades_order_the_rows(make_run):
    finished = make_run(["0.5 qid:1 1:1", "2.5 qid:1 1:3", "1 qid:2 1:2"])
    assert "0.5" in finished.stderr
    assert table_of(finished) == [["query", "row", "label"], ["1", "1", "2.5"], ["2", "2", "1"]]


def test_a_bad_file_fails(make_run):
    finished = make_run(["1 qid:1 1:1", "2 qid:1 1:x"])
    assert finished.returncode != 0
    assert "my data.txt" in finished.stderr
