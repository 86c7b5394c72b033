"""LambdaRank with boosted trees, on rowbin's bins and histograms and PyTorch for the rest.

python ranker.py rank.train rank.test [--device cuda]
torchrun --nproc-per-node 2 ranker.py rank.train rank.test
"""

import argparse
import os
from collections.abc import Iterator

import torch
import torch.distributed as dist
from torch import Tensor

import rowbin
import rowbin.distributed

LEAVES, LEARNING_RATE, MIN_LEAF_ROWS, MIN_LEAF_HESSIAN = 31, 0.1, 50, 5.0
TOP = 30  # a pair of rows counts only if one of them ranks this high
CUTOFFS = (1, 3, 5, 10)


class Queries:
    """One process's share of a data set's queries, padded to a table of [queries, places]."""

    def __init__(self, data: rowbin.Staged, part: int = 0, parts: int = 1) -> None:
        if data.metadata.query_boundaries is None:
            raise SystemExit("ranking needs queries: give qid: fields, or a .query file")
        boundaries = torch.from_dlpack(data.metadata.query_boundaries).long()
        starts, sizes = boundaries[:-1][part::parts], boundaries.diff()[part::parts]
        places = torch.arange(int(boundaries.diff().max()), device=boundaries.device)
        self.filled = places < sizes[:, None]
        rows = (starts[:, None] + places)[self.filled]
        self.bins = data.bins.take(rows)
        self.gains = self.table(2 ** torch.from_dlpack(data.metadata.label)[rows].double() - 1, 0)
        self.discounts = 1 / torch.log2(places.double() + 2)
        self.ideal = (self.gains.sort(descending=True).values * self.discounts).cumsum(1)
        self.scores = torch.zeros_like(rows, dtype=torch.float64)

    def table(self, per_row: Tensor, padding: float) -> Tensor:
        return per_row.new_full(self.filled.shape, padding).masked_scatter(self.filled, per_row)

    def ranked(self) -> tuple[Tensor, Tensor, Tensor]:
        """Each query's scores and gains from the best score down, and where they came from."""
        scores, order = self.table(self.scores, -torch.inf).sort(descending=True, stable=True)
        return scores, self.gains.gather(1, order), order

    def ndcg(self) -> list[float]:
        _, gains, _ = self.ranked()
        ndcg = ((gains * self.discounts).cumsum(1) / self.ideal).nan_to_num(1).mean(0)
        return [float(ndcg[:cutoff][-1]) for cutoff in CUTOFFS]

    def gradients(self) -> Tensor:
        """LambdaRank's gradient and hessian of each row, normalised as LightGBM does."""
        scores, gains, order = self.ranked()
        gain_gap = gains[:, :TOP, None] - gains[:, None, :]
        is_pair = (self.filled[:, None, :] & (gain_gap != 0)).triu(1)
        lead = (scores[:, :TOP, None] - scores[:, None, :]) * gain_gap.sign()  # the better row's
        lead = lead.where(is_pair, 0)
        swap = gain_gap.abs() * (self.discounts[:TOP, None] - self.discounts)
        swap = (swap / self.ideal[:, :TOP][:, -1, None, None]).where(is_pair, 0)
        all_tied = ((scores == scores[:, :1]) | ~self.filled).all(1)
        swap = swap.where(all_tied[:, None, None], swap / (0.01 + lead.abs()))

        wrong = torch.sigmoid(-lead)
        pull, curve = swap * wrong * gain_gap.sign(), swap * wrong * (1 - wrong)
        sums = torch.stack([pull.sum(1), curve.sum(1)], 2)
        sums[:, :TOP] += torch.stack([-pull.sum(2), curve.sum(2)], 2)
        total = 2 * pull.abs().sum((1, 2), keepdim=True)
        sums *= (torch.log2(1 + total) / total).nan_to_num(1)
        return sums.scatter(1, order[..., None].expand_as(sums), sums)[self.filled].float()


class SplitFinder:
    """Scores every split of a leaf at once. Splitting at a bin sends it and all above it right."""

    def __init__(self, bins: rowbin.Bins) -> None:
        offsets = torch.from_dlpack(bins.feature_offsets).long()
        self.features = torch.repeat_interleave(offsets.diff())
        self.first = offsets[self.features]
        # Each feature's bins from the top down, so that a tie goes to the highest, as in LightGBM.
        self.bins = offsets[self.features + 1] - 1 - torch.arange(bins.slots, device=offsets.device)
        self.slots = self.first + self.bins
        self.one_feature = int(offsets[1])

    def totals(self, histograms: Tensor) -> Tensor:
        return histograms[:, : self.one_feature].sum(1)

    def best(self, histograms: Tensor) -> tuple[Tensor, Tensor]:
        """For histograms [leaves, slots, 3]: each leaf's gain, and its feature and bin."""
        total, sums = self.totals(histograms)[:, None], histograms[:, self.slots]
        # LightGBM estimates a bin's rows from its hessian. True counts give other trees.
        sums[..., 2] = (sums[..., 1] * (total[..., 2] / total[..., 1]) + 0.5).floor()
        running = sums.cumsum(1)
        right = running - (running - sums)[:, self.first]
        gradient, hessian, rows = torch.stack([total - right, right]).unbind(-1)
        allowed = ((rows >= MIN_LEAF_ROWS) & (hessian >= MIN_LEAF_HESSIAN)).all(0)
        gain = (gradient**2 / hessian).sum(0) - total[..., 0] ** 2 / total[..., 1]
        gain = gain.where(allowed, 0)
        winner = rowbin.argmax(gain, axis=1)
        return gain.amax(1), torch.stack([self.features[winner], self.bins[winner]], 1)


def add_tree(train: Queries, test: Queries, finder: SplitFinder) -> None:
    """Grows a tree, best leaf first, and adds its output to the scores of both sets."""
    histogram = rowbin.distributed.histogram if dist.is_initialized() else rowbin.Bins.histogram
    values = train.gradients()
    leaf_of = {data: torch.zeros_like(data.scores, dtype=torch.int64) for data in (train, test)}
    histograms = values.new_zeros(LEAVES, train.bins.slots, 3, dtype=torch.float64)
    gains, splits = histograms.new_zeros(LEAVES), leaf_of[train].new_zeros(LEAVES, 2)
    histograms[:1] = histogram(train.bins, values, counts=True)
    gains[:1], splits[:1] = finder.best(histograms[:1])

    for new in range(1, LEAVES):
        leaf = int(rowbin.argmax(gains))
        if gains[leaf] <= 0:
            break
        feature, first_right = splits[leaf].tolist()
        for data, leaves in leaf_of.items():
            rows = (leaves == leaf).nonzero()[:, 0]
            leaves[rows[data.bins.lookup(feature, rows) >= first_right]] = new
        moved = (leaf_of[train] == new).nonzero()[:, 0]
        histograms[new] = histogram(train.bins, values, rows=moved, counts=True)[0]
        histograms[leaf] -= histograms[new]  # exact, so the rows that stay need no second pass
        gains[[leaf, new]], splits[[leaf, new]] = finder.best(histograms[[leaf, new]])

    gradient, hessian, _ = finder.totals(histograms).unbind(1)
    for data, leaves in leaf_of.items():
        data.scores -= LEARNING_RATE * (gradient / hessian).nan_to_num(0)[leaves]


def boost(train_file: str, test_file: str, trees: int, device: str) -> Iterator[list[float]]:
    """Yields the test set's NDCG at each of CUTOFFS after every tree."""
    share = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    staged = rowbin.stage(train_file, device=device)
    train = Queries(staged, *share)
    test = Queries(rowbin.stage(test_file, like=staged, device=device))
    finder = SplitFinder(train.bins)
    for _ in range(trees):
        add_tree(train, test, finder)
        yield test.ndcg()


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
