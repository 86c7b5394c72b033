"""Whole boosting rounds, LambdaRank and prediction, beside the tree learners."""

from __future__ import annotations

import importlib
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .bins import workloads
from .boosters import Bonsai, Booster, LightGBM, Rowbin, XGBoost
from .harness import Bench, check, peer_may_fail
from .results import ALL_FEATURES, ROWBIN, Figure, Row, Target, at_most, faster
from .tasks import Settings, Task, classification, ranking
from .workloads import ON_GPU, Workload

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
FIXEDPOINT, STOCHASTIC = "falcata fixedpoint", "falcata stochastic"
PEERS: dict[str, Callable[[Bench, Task], Booster]] = {
    "XGBoost": XGBoost,
    "LightGBM": LightGBM,
    "bonsai": Bonsai,
    "falcata": partial(LightGBM, package="falcata"),
}
CPU_PEERS = ("XGBoost", "LightGBM", "bonsai")
PRECISE_PEERS = (*CPU_PEERS, FIXEDPOINT)
DEPTH_8, STUMPS = Settings(256, depth=8), Settings(2, depth=1)
LEAVES_31, LEAVES_255 = Settings(31), Settings(255)


class Contest:
    """rowbin and some peers on one task."""

    def __init__(self, bench: Bench, task: Task, *peers: str) -> None:
        bench.settle_memory()
        self.bench, self.task, self.peers = bench, task, bench.peers(*peers)
        self.ours = Rowbin(bench, task)
        self.binned: dict[str, Booster] = {}

    def with_each_peer(self, row: Row, measure: Callable[[str, Booster], None]) -> None:
        for peer in self.peers:
            for name in (FIXEDPOINT, STOCHASTIC) if peer == "falcata" else (peer,):
                with self.bench.cache_restored(), peer_may_fail(row, name):
                    if peer not in self.binned:
                        self.binned[peer] = PEERS[peer](self.bench, self.task)
                    booster = self.binned[peer]
                    if isinstance(booster, LightGBM) and peer == "falcata":
                        booster.parameters["quant_mode"] = name.split()[1]
                    measure(name, booster)

    def rounds(self, settings: Settings, *targets: Target) -> Row:
        kind = "LambdaRank" if self.task.ranks else "boosting"
        row = Row(f"{kind} round, {self.task.name}, {settings}", list(targets))

        def measure(name: str, booster: Booster) -> None:
            # LightGBM's CUDA learner takes no notice of max_depth.
            if not (name == "LightGBM" and self.bench.on_gpu and settings.depth):
                row.figures[name] = booster.train(settings)
                scores = torch.as_tensor(booster.scores(), device=self.bench.device)
                row.losses[name] = self.task.loss(scores)

        measure(ROWBIN, self.ours)
        self.with_each_peer(row, measure)
        return row

    def gradients(self, *targets: Target) -> Row:
        """A peer's time is what a round of stumps takes beyond one with squared error."""
        row = Row(f"LambdaRank gradients, {self.task.name}", list(targets))
        row.figures[ROWBIN] = self.bench.time(self.ours.gradients)

        def measure(name: str, booster: Booster) -> None:
            plain = booster.train(replace(STUMPS, squared_error=True))
            beyond = booster.train(STUMPS).median - plain.median
            check(beyond > 0, "the difference is lost in the noise")
            row.figures[name] = Figure.of(beyond)

        self.with_each_peer(row, measure)
        return row


def prediction(
    bench: Bench, task: Task, settings: Settings, peers: Sequence[str], target: Target
) -> Iterator[Row]:
    """Each learner predicts every row with 100 trees of its own, grown on a tenth of them."""
    contest = Contest(bench, task.first_tenth(), *peers)
    source = "device floats" if bench.on_gpu else "floats"
    row = Row(f"predict 100 trees, {settings}, from {source}, {task.name}", [target])
    one = Row(f"predict 100 trees, {settings}, one row", [at_most(1, "LightGBM")])

    def measure(name: str, booster: Booster) -> None:
        booster.train(replace(settings, rounds=100, warm_up=0))
        predict, last = booster.predictor(task.x), list[Any]([None])

        def work() -> None:
            last[0] = predict()

        row.figures[name] = bench.time(work)
        scores = torch.from_dlpack(last[0])
        row.losses[name] = task.loss(scores.logit() if name == "bonsai" else scores)
        if name == ROWBIN:
            trained = torch.as_tensor(booster.scores())
            check(torch.allclose(scores[: len(trained)].float(), trained, atol=1e-4), row.work)
        if not bench.on_gpu:
            one.figures[name] = bench.time(booster.predictor(task.x[:1]))

    measure(ROWBIN, contest.ours)
    contest.with_each_peer(row, measure)
    yield from [row] if bench.on_gpu else [row, one]


def dense_on_gpu(bench: Bench, workload: Workload) -> Iterator[Row]:
    task = classification(workload, bench.device)
    contest = Contest(bench, task, *PEERS)
    targets = faster(2, *PRECISE_PEERS), faster(1.5, STOCHASTIC)
    yield (whole := contest.rounds(DEPTH_8, *targets))
    yield contest.rounds(LEAVES_255, *targets)
    if workload.name == "rank":
        row = contest.rounds(replace(DEPTH_8, feature_share=0.2), faster(2, ALL_FEATURES))
        row.figures[ALL_FEATURES] = whole.figures[ROWBIN]
        yield row
        contest = Contest(bench, task.first_tenth(), *PEERS)
        yield contest.rounds(LEAVES_31, faster(1.5, *PRECISE_PEERS, STOCHASTIC))
    yield from prediction(bench, task, DEPTH_8, ["XGBoost"], faster(3, "XGBoost"))


def on_gpu(bench: Bench) -> Iterator[Row]:
    tall, rank, onehot, text = workloads(bench)
    for workload in tall, rank:
        yield from dense_on_gpu(bench, workload)
    for workload, times, peers in (onehot, 2, ["XGBoost", "falcata"]), (text, 3, ["XGBoost"]):
        target = faster(times, "XGBoost", FIXEDPOINT, STOCHASTIC)
        yield Contest(bench, classification(workload, bench.device), *peers).rounds(DEPTH_8, target)
    contest = Contest(bench, ranking(rank, bench.device), "XGBoost", "falcata")
    yield contest.rounds(DEPTH_8, faster(5, "XGBoost"))
    yield contest.gradients(faster(10, "XGBoost"))


def on_cpu(bench: Bench) -> Iterator[Row]:
    task = classification(workloads(bench)[0], bench.device)
    contest = Contest(bench, task, *CPU_PEERS)
    for settings in LEAVES_31, LEAVES_255:
        yield contest.rounds(settings, faster(1.5, *CPU_PEERS))
    yield from prediction(bench, task, LEAVES_31, CPU_PEERS, faster(3, *CPU_PEERS))

    skewed = replace(ON_GPU[1], name="skewed queries", rows=bench.scaled(200_000))
    contest = Contest(bench, ranking(skewed, bench.device), "XGBoost", "LightGBM")
    yield contest.rounds(LEAVES_31, faster(1.5, "LightGBM"))
    yield contest.gradients()
    if DATA.is_dir() and bench.peers("scikit-learn"):
        yield from on_files(bench)
    else:
        print(f"Skipped 3 rows, which need {DATA} and scikit-learn to read it")


def read_libsvm(name: str) -> tuple[Any, Any]:
    x, label = importlib.import_module("sklearn.datasets").load_svmlight_file(DATA / name)
    return x.astype(np.float32), label.astype(np.float32)


def on_files(bench: Bench) -> Iterator[Row]:
    settings = replace(LEAVES_31, rounds=100)
    table = np.loadtxt(DATA / "binary/binary.train", np.float32)
    task = Task("data/binary", table[:, 1:].copy(), table[:, 0].copy())
    yield Contest(bench, task, *CPU_PEERS).rounds(settings, at_most(1, *CPU_PEERS))

    sizes = np.loadtxt(DATA / "lambdarank/rank.train.query", np.int64)
    task = Task("data/lambdarank", *read_libsvm("lambdarank/rank.train"), sizes)
    yield Contest(bench, task, "XGBoost", "LightGBM").rounds(settings, faster(1.25, "LightGBM"))

    task = Task("data/sms_tfidf", *read_libsvm("sms_tfidf/sms.svm"))
    yield Contest(bench, task, "XGBoost", "LightGBM").rounds(LEAVES_31, at_most(1, "LightGBM"))


def run(bench: Bench) -> Iterator[Row]:
    return on_gpu(bench) if bench.on_gpu else on_cpu(bench)


def run_scaling(bench: Bench) -> Iterator[Row]:
    """rowbin alone: a tenth of the first workload, then 10 times the rows, leaves or features."""
    whole = workloads(bench)[0]
    tenth = whole.with_rows(whole.rows // 10)
    for make, workload, settings in (
        (classification, tenth, LEAVES_31),
        (classification, whole, LEAVES_31),
        (classification, tenth, Settings(310)),
        (classification, replace(tenth, features=10 * tenth.features), LEAVES_31),
        (ranking, tenth, LEAVES_31),
        (ranking, whole, LEAVES_31),
    ):
        name = f"{workload.rows:,} x {workload.features}"
        task = make(replace(workload, name=name), bench.device)
        yield (row := Contest(bench, task).rounds(settings))
        # In a new process, since rowbin keeps its scratch between calls.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            peak = process.submit(peak_memory, bench, make, workload, settings).result()
        yield Row(f"peak memory of bins and a {row.work}", [], "B", {ROWBIN: peak})


def peak_memory(
    bench: Bench, make: Callable[[Workload, str], Task], workload: Workload, settings: Settings
) -> Figure:
    def bin_and_train(task: Task) -> None:
        Rowbin(bench, task).train(replace(settings, warm_up=0, rounds=4))

    bin_and_train(make(ON_GPU[0].with_rows(100), bench.device))  # loads the code
    return bench.peak_memory(partial(bin_and_train, make(workload, bench.device)))
