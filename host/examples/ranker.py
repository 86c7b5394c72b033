"""LambdaMART on rowbin, in one process or several.

python ranker.py rank.train rank.test [--device cuda]
torchrun --nproc-per-node 2 ranker.py rank.train rank.test
"""

import argparse
import os
from collections.abc import Iterator

import torch
import torch.distributed as dist

import rowbin
import rowbin.distributed

CUTOFFS = (1, 3, 5, 10)


def boost(train_file: str, test_file: str, trees: int, device: str) -> Iterator[list[float]]:
    """Yields the test set's NDCG at each of CUTOFFS after every tree."""
    train = rowbin.stage(train_file, device=device)
    test = rowbin.stage(test_file, like=train, device=device)
    if train.metadata.query_boundaries is None or test.metadata.query_boundaries is None:
        raise SystemExit("ranking needs queries: give qid: fields, or a .query file")
    # Each process keeps a run of whole queries.
    part, parts = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    first, last = (train.metadata.queries * end // parts for end in (part, part + 1))
    boundaries = torch.from_dlpack(train.metadata.query_boundaries)[first : last + 1]
    rows = torch.arange(int(boundaries[0]), int(boundaries[-1]), device=device)
    bins, labels = train.bins.take(rows), torch.from_dlpack(train.metadata.label)[rows]
    offsets = boundaries - boundaries[0]

    grower = rowbin.Grower(train.binner, min_data_in_leaf=50, min_sum_hessian_in_leaf=5)
    grow = rowbin.distributed.grow if dist.is_initialized() else rowbin.Grower.grow
    scores = torch.zeros(len(rows), dtype=torch.float64, device=device)
    test_scores = scores.new_zeros(test.metadata.rows)
    for _ in range(trees):
        tree, _ = grow(grower, bins, *rowbin.lambdarank(scores, labels, offsets), scores=scores)
        test_scores += test.bins.predict(tree)
        yield test.metadata.ndcg(test_scores, at=CUTOFFS).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description="Train LambdaRank and report NDCG on a test set.")
    parser.add_argument("train", help="a LibSVM or CSV file with queries")
    parser.add_argument("test")
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    args = parser.parse_args()
    if args.device == "cuda":
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
        args.device = f"cuda:{torch.cuda.current_device()}"
    if dist.is_torchelastic_launched():
        dist.init_process_group("gloo" if args.device == "cpu" else "nccl")

    for tree, ndcg in enumerate(boost(args.train, args.test, args.trees, args.device), 1):
        if os.environ.get("RANK", "0") == "0" and (tree % 10 == 0 or tree in (1, args.trees)):
            figures = (f"NDCG@{k} {value:.4f}" for k, value in zip(CUTOFFS, ndcg, strict=True))
            print(f"tree {tree:3}", *figures, sep="   ", flush=True)
    if dist.is_initialized():
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
