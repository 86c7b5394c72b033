"""Boosting in rowbin and in each peer, with the same settings. Each bins its task once."""

from __future__ import annotations

import importlib
import os
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Protocol

import numpy as np
import scipy.special
import torch

import rowbin

from .harness import Bench, Work, check
from .results import Figure
from .tasks import Settings, Task
from .workloads import on_host

MAX_BIN, LEARNING_RATE, L2, LEAST_HESSIAN, TRUNCATION = 255, 0.1, 1.0, 1.0, 30
SAMPLES = 4
THREADS = len(os.sched_getaffinity(0))


class Booster(Protocol):
    def train(self, settings: Settings) -> Figure:
        """Starts a new model, and returns the time of a round."""

    def scores(self) -> Any:
        """The model's raw scores for the rows that it was trained on."""

    def predictor(self, x: Any) -> Work:
        """Work that gives the model's predictions for raw floats."""


def time_rounds(bench: Bench, settings: Settings, one_round: Work) -> Figure:
    for _ in range(settings.warm_up):
        one_round()
    return Figure.of(*(bench.sample(one_round, settings.rounds // SAMPLES) for _ in range(SAMPLES)))


def for_peer(x: Any) -> Any:
    return importlib.import_module("cupy").from_dlpack(x) if isinstance(x, torch.Tensor) else x


@cache
def fused_logistic() -> Any:
    def gradients(scores: torch.Tensor, label: torch.Tensor) -> Any:
        chance = scores.sigmoid()
        return chance - label, chance * (1 - chance)

    return torch.compile(gradients, fullgraph=True, dynamic=True)


def logistic_on_host(scores: Any, label: Any, gradients: Any, hessians: Any) -> Any:
    """In NumPy, since torch's idle threads would spin beside rowbin's."""
    chance = np.exp(np.negative(scores, out=gradients), out=gradients)
    np.reciprocal(np.add(chance, 1, out=chance), out=chance)
    np.multiply(chance, np.subtract(1, chance, out=hessians), out=hessians)
    return np.subtract(chance, label, out=gradients), hessians


class Rowbin:
    def __init__(self, bench: Bench, task: Task) -> None:
        self.bench, self.task = bench, task
        self.binner = rowbin.Binner.fit(task.x, max_bin=MAX_BIN, device=bench.device)
        self.bins = self.binner.transform(task.x, device=bench.device)
        self.trees: list[rowbin.Tree] = []
        label = self.placed(task.label)
        self.running = self.placed(np.zeros_like(task.label))
        self.gradients: Callable[[], Any]
        if task.ranks:
            judged = self.running, label, self.placed(task.offsets)
            self.gradients = partial(
                rowbin.lambdarank, *judged, truncation=TRUNCATION, unchecked=bench.on_gpu
            )
        elif bench.on_gpu:
            self.gradients = partial(fused_logistic(), self.running, label)
        else:
            self.gradients = partial(
                logistic_on_host, self.running, label, *np.empty((2, len(label)), np.float32)
            )

    def placed(self, array: Any) -> Any:
        return torch.from_numpy(array).to(self.bench.device) if self.bench.on_gpu else array

    def train(self, settings: Settings) -> Figure:
        grower = rowbin.Grower(
            self.binner,
            num_leaves=settings.leaves,
            max_depth=settings.depth,
            learning_rate=LEARNING_RATE,
            lambda_l2=L2,
            min_data_in_leaf=0,
            min_sum_hessian_in_leaf=LEAST_HESSIAN,
        )
        self.trees, self.running[:] = [], 0
        random, features = np.random.default_rng(0), self.binner.features
        chosen = round(settings.feature_share * features)
        masks = [
            self.placed(random.permutation(features) < chosen) if chosen < features else None
            for _ in range(settings.warm_up + settings.rounds)
        ]

        def one_round() -> None:
            tree, _ = grower.grow(
                self.bins,
                *self.gradients(),
                features=masks.pop(),
                scores=self.running,
                unchecked=self.bench.on_gpu,
            )
            self.trees.append(tree)

        return time_rounds(self.bench, settings, one_round)

    def scores(self) -> Any:
        """Holds some against what the trees predict from raw floats on the host."""
        wanted = self.predictor(on_host(self.task.x[:2000]))()
        got = on_host(self.running[:2000])
        check(got.any() and np.allclose(got, np.asarray(wanted), atol=1e-4), "the scores")
        return self.running

    def predictor(self, x: Any) -> Work:
        return partial(rowbin.Forest(self.binner, self.trees).predict, x)


class XGBoost:
    def __init__(self, bench: Bench, task: Task) -> None:
        self.bench, self.task, self.package = bench, task, importlib.import_module("xgboost")
        self.data = self.package.QuantileDMatrix(
            for_peer(task.x), task.label, group=task.query_sizes, max_bin=MAX_BIN
        )

    def train(self, settings: Settings) -> Figure:
        parameters = {
            "device": self.bench.device,
            "nthread": THREADS,
            "objective": "binary:logistic",
            "base_score": 0.5,
            "max_bin": MAX_BIN,
            "max_depth": settings.depth or 0,
            "max_leaves": 0 if settings.depth else settings.leaves,
            "grow_policy": "depthwise" if settings.depth else "lossguide",
            "colsample_bytree": settings.feature_share,
            "eta": LEARNING_RATE,
            "lambda": L2,
            "min_child_weight": LEAST_HESSIAN,
        }
        if settings.squared_error:
            parameters["objective"] = "reg:squarederror"
        elif self.task.ranks:
            parameters["objective"] = "rank:ndcg"
            parameters["lambdarank_pair_method"] = "topk"
            parameters["lambdarank_num_pair_per_sample"] = TRUNCATION
        self.model = model = self.package.Booster(parameters, [self.data])
        return time_rounds(
            self.bench, settings, lambda: model.update(self.data, model.num_boosted_rounds())
        )

    def scores(self) -> Any:
        return self.model.predict(self.data, output_margin=True)

    def predictor(self, x: Any) -> Work:
        return partial(self.model.inplace_predict, for_peer(x), predict_type="margin")


class LightGBM:
    """Also falcata, which is a fork of it with `quant_mode` among its parameters."""

    def __init__(self, bench: Bench, task: Task, package: str = "lightgbm") -> None:
        self.bench, self.task, self.package = bench, task, importlib.import_module(package)
        self.parameters = {
            "device_type": bench.device,
            "num_threads": THREADS,
            "verbose": -1,
            "metric": "None",
            "boost_from_average": False,
            "max_bin": MAX_BIN,
            "learning_rate": LEARNING_RATE,
            "lambda_l2": L2,
            "min_data_in_leaf": 0,
            "min_sum_hessian_in_leaf": LEAST_HESSIAN,
            "lambdarank_truncation_level": TRUNCATION,
        }
        x = for_peer(task.x) if package == "falcata" else on_host(task.x)
        self.data = self.package.Dataset(
            x, task.label, group=task.query_sizes, params=self.parameters
        ).construct()

    def train(self, settings: Settings) -> Figure:
        objective = "lambdarank" if self.task.ranks else "binary"
        parameters = self.parameters | {
            "objective": "regression" if settings.squared_error else objective,
            "num_leaves": settings.leaves,
            "max_depth": settings.depth or -1,
            "feature_fraction": settings.feature_share,
        }
        self.model: Any = None  # the last one leaves the device first
        self.model = self.package.Booster(parameters, self.data)
        return time_rounds(self.bench, settings, self.model.update)

    def scores(self) -> Any:
        seen = []

        def metric(predictions: Any, _: object) -> tuple[str, float, bool]:
            seen.append(predictions.copy())
            return "none", 0, False

        self.model.eval_train(metric)
        return seen[0] if self.task.ranks else scipy.special.logit(seen[0])

    def predictor(self, x: Any) -> Work:
        return partial(self.model.predict, x, raw_score=True, num_threads=THREADS)


class Bonsai:
    """It has no call for one round, so a round is the difference between a long and a short fit."""

    def __init__(self, bench: Bench, task: Task) -> None:
        self.bench, self.package = bench, importlib.import_module("bonsai")
        self.data = self.package.Dataset(
            for_peer(task.x), task.label, max_bin=MAX_BIN, device=bench.device, n_threads=THREADS
        )

    def train(self, settings: Settings) -> Figure:
        grower = "depthwise" if settings.depth else "leafwise"
        parameters = {
            "dispatch.grower_name": "cuda_" * self.bench.on_gpu + grower,
            "dispatch.objective_name": "logloss",
            "parallel.n_threads": THREADS,
            "booster.learning_rate": LEARNING_RATE,
            "tree.max_depth": settings.depth or min(settings.leaves - 1, 255),
            "tree.max_leaves": settings.leaves,
            "tree.feature_fraction": settings.feature_share,
            "tree.lambda_l2": L2,
            "tree.min_data_in_leaf": 0,
            "tree.min_child_hess": LEAST_HESSIAN,
        }

        def fit(rounds: int) -> float:
            start = time.perf_counter()
            self.model = self.package.train(parameters | {"booster.n_iters": rounds}, self.data)
            return time.perf_counter() - start

        self.rounds = settings.warm_up + settings.rounds
        # On a GPU it takes 100 rounds to outweigh the noise in a fit's fixed cost.
        few, many = (10, 110) if self.bench.on_gpu else (3, self.rounds)
        short = min(fit(few), fit(few))
        return Figure.of((fit(many) - short) / (many - few))

    def scores(self) -> Any:
        return scipy.special.logit(self.model.predict(self.data, self.rounds))

    def predictor(self, x: Any) -> Work:
        """Of probabilities: it gives no raw scores."""
        return partial(self.model.predict, x, self.rounds)
