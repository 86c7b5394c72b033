"""The ranking operations under torch's and JAX's compilers, beside their eager results."""

import re
from pathlib import Path

import jax
import numpy as np
import pytest
import torch

import rowbin
import rowbin.jax
import rowbin.torch

OFFSETS = np.int32([0, 5, 5, 400, 1700])


def inputs(seed):
    random = np.random.default_rng(seed)
    return (
        random.normal(size=1700).astype(np.float32),
        random.integers(0, 4, 1700, np.int32),
        OFFSETS,
    )


def everything(module, scores, labels, offsets):
    return (
        module.best_first(scores, offsets=offsets, top=3),
        module.ndcg(scores, labels, offsets, at=[2, 9], gains=[0, 1, 2, 5]),
        *module.lambdarank(scores, labels, offsets, truncation=5, sigmoid=2, norm=False),
    )


def assert_numpys(results, seed):
    for ours, wanted in zip(results, everything(rowbin, *inputs(seed)), strict=True):
        ours = ours.cpu() if isinstance(ours, torch.Tensor) else ours
        np.testing.assert_array_equal(np.asarray(ours), wanted, strict=True)


def tensors(seed, device):
    return [torch.from_numpy(array).to(device) for array in inputs(seed)]


def test_torch_eager_and_compiled(device):
    scores, labels, offsets = tensors(0, device)
    scores.requires_grad_()
    assert_numpys(everything(rowbin, scores, labels, offsets), 0)
    compiled = torch.compile(everything, fullgraph=True, backend="aot_eager")
    assert_numpys(compiled(rowbin.torch, scores, labels, offsets), 0)


@pytest.mark.gpu
def test_a_cuda_graph_replays_on_other_scores_and_queries():
    arrays = tensors(0, "cuda")
    arrays[2][1:-1] = torch.tensor([1, 2, 3])
    everything(rowbin.torch, *arrays)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        results = everything(rowbin.torch, *arrays)
    for array, new in zip(arrays, tensors(1, "cuda"), strict=True):
        array.copy_(new)
    graph.replay()
    assert_numpys(results, 1)


def test_jax_eager_and_jitted(device):
    jax.config.update("jax_enable_x64", True)
    try:
        arrays = jax.device_put(inputs(0), jax.devices(device)[0])
        assert_numpys(everything(rowbin, *arrays), 0)
        assert_numpys(jax.jit(everything, static_argnums=0)(rowbin.jax, *arrays), 0)
    finally:
        jax.config.update("jax_enable_x64", False)


def test_the_manuals_neural_ranker_learns():
    page = (Path(__file__).parents[2] / "docs" / "ranking.md").read_text()
    made = {}
    torch.manual_seed(0)
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), made)
    assert made["ndcg"] > 0.95
