"""The tree learners' own binning and histograms, each in its fastest public form."""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .harness import Work
from .results import Figure

PROFILED_TREES = 5
HISTOGRAM_KERNEL = re.compile(r"Hist(ogram)?Kernel|ConstructHistogram")

# Bins the features, and returns work that grows a tree of one split on them (if the peer is timed
# for histograms).
Learner = Callable[[Any, Any, str], Work | None]


def xgboost(x: Any, label: Any, device: str) -> Work:
    import xgboost as xgb

    if device == "cuda" and isinstance(x, np.ndarray):
        # Sketching on the GPU, upload included, is far quicker than sketching on the host.
        x = importlib.import_module("cupy").asarray(x)
    data = xgb.QuantileDMatrix(x, label, max_bin=255)
    booster = xgb.Booster({"device": device, "max_depth": 1, "max_bin": 255}, [data])
    return lambda: booster.update(data, booster.num_boosted_rounds())


def _lightgbm_dataset(package: Any, x: Any, label: Any, device: str) -> tuple[Any, dict[str, Any]]:
    settings = {"device_type": device, "num_leaves": 2, "verbose": -1}
    return package.Dataset(x, label, params=settings).construct(), settings


def lightgbm(x: Any, label: Any, device: str) -> Work | None:
    import lightgbm as lgb

    data, settings = _lightgbm_dataset(lgb, x, label, device)
    if device == "cpu":
        return None
    booster = lgb.Booster(settings, data)  # only here do its rows reach the GPU
    return lambda: booster.update()


def falcata(x: Any, label: Any, device: str) -> None:
    _lightgbm_dataset(importlib.import_module("falcata"), x, label, device)


def bonsai(x: Any, label: Any, device: str) -> None:
    importlib.import_module("bonsai").Dataset(x, label, max_bin=255, device=device)


def scikit_learn(x: Any, label: Any, device: str) -> None:
    _scikit_learn_bins(x)


def _scikit_learn_bins(x: Any) -> Any:
    from sklearn.ensemble._hist_gradient_boosting.binning import _BinMapper

    return _BinMapper(n_threads=torch.get_num_threads()).fit_transform(x)


def scikit_learn_histogram(x: Any, values: Any) -> Work:
    from sklearn.ensemble._hist_gradient_boosting.histogram import HistogramBuilder

    gradients, hessians = np.ascontiguousarray(values.T)
    builder = HistogramBuilder(
        _scikit_learn_bins(x), 256, gradients, hessians, False, torch.get_num_threads()
    )
    rows = np.arange(len(x), dtype=np.uint32)
    return lambda: builder.compute_histograms_brute(rows)


LEARNERS: dict[str, Learner] = {
    "XGBoost": xgboost,
    "LightGBM": lightgbm,
    "scikit-learn": scikit_learn,
    "bonsai": bonsai,
    "falcata": falcata,
}


def root_histogram_kernel(grow_tree: Work) -> tuple[Figure, str]:
    """The time and the name of the longest histogram kernel in each of a few trees."""
    grow_tree()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(PROFILED_TREES):
            grow_tree()
        torch.cuda.synchronize()
    kernels = [event for event in profile.events() if HISTOGRAM_KERNEL.search(event.name)]
    longest = sorted(kernels, key=lambda event: event.device_time)[-PROFILED_TREES:]
    return Figure.of(*(event.device_time * 1e-6 for event in longest)), longest[-1].name[:100]
