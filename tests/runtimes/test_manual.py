import re
from pathlib import Path

import jax
import numpy as np
import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "runtimes.md").read_text()


def run_examples(heading):
    """Runs the code under a heading, and gives its variables."""
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    variables = {}
    exec("".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL)), variables)
    return variables


def test_the_pytorch_examples():
    made = run_examples("PyTorch")
    assert made["sums"][..., 2].sum() == made["features"].numel()
    assert made["hard"].requires_grad
    assert made["hard"].sum() == 32


def test_the_tree_example():
    made = run_examples("Trees")
    assert (made["scores"] - made["target"]).abs().mean() < 0.02
    forest = made["rowbin"].Forest(made["binner"], made["trees"])
    assert (forest.predict(made["features"]) == made["scores"]).all()


@pytest.mark.skipif(not hasattr(jax, "shard_map"), reason="the example is for a newer JAX")
def test_the_jax_example():
    try:
        made = run_examples("JAX")
        whole = made["rowbin"].jax.histogram(made["bins"], made["features"][:, :2])
        np.testing.assert_array_equal(made["sums"], whole, strict=True)
    finally:
        jax.config.update("jax_enable_x64", False)
