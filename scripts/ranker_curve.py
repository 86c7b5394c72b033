"""Draws docs/ranker.svg: the example's learning curve beside LightGBM's, with the same settings."""

import argparse
import sys
from pathlib import Path

import lightgbm
import matplotlib.pyplot as plt

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "host" / "examples"))

import ranker  # noqa: E402

TREES = 100


def lightgbm_curve(train_file: str, test_file: str) -> list[list[float]]:
    settings = {
        "objective": "lambdarank",
        "eval_at": ranker.CUTOFFS,
        "min_data_in_leaf": 50,
        "min_sum_hessian_in_leaf": 5,
        "num_threads": 1,
        "verbose": -1,
    }
    train = lightgbm.Dataset(train_file)
    history: dict[str, dict[str, list[float]]] = {}
    record = lightgbm.record_evaluation(history)
    lightgbm.train(settings, train, TREES, [train.create_valid(test_file)], callbacks=[record])
    return [list(figures) for figures in zip(*history["valid_0"].values(), strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", help="a LibSVM file with a .query file beside it")
    parser.add_argument("test")
    args = parser.parse_args()
    theirs = lightgbm_curve(args.train, args.test)
    ours = list(ranker.boost(args.train, args.test, TREES, "cpu"))

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "rowbin", "font.size": 9})
    figure, axes = plt.subplots(figsize=(6, 2.8), layout="constrained")
    for curve, label, color, width in (
        (theirs, f"LightGBM {lightgbm.__version__}", "#f2b880", 4),
        (ours, "ranker.py", "#1f4e79", 1.2),
    ):
        at_10 = [figures[-1] for figures in curve]
        axes.plot(range(1, TREES + 1), at_10, label=label, color=color, linewidth=width)
        print(f"{label:16}", *(f"{figure:.4f}" for figure in curve[-1]))
    axes.set(xlabel="Trees", ylabel="Test NDCG@10")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(ROOT / "docs" / "ranker.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
