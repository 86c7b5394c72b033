"""What the processes of test_distributed.py run."""

from datetime import timedelta

import torch
import torch.distributed as dist

import rowbin.distributed


def run(backend, store, rank, world, function, arguments):
    """Gives the function's result or its error, once the group has shown that it still works."""
    dist.init_process_group(
        backend, f"file://{store}", timedelta(seconds=120), world_size=world, rank=rank
    )
    try:
        outcome = globals()[function](*arguments)
    except Exception as error:
        outcome = error
    ranks = [None] * world
    dist.all_gather_object(ranks, rank)
    assert ranks == list(range(world))
    dist.destroy_process_group()
    return outcome


def fit(features, options):
    return rowbin.distributed.fit(features, **options)


def histograms(bins, values, calls):
    return [rowbin.distributed.histogram(bins, values, **options) for options in calls]


def without_rank_0(features, values):
    group = dist.new_group([1, 2])
    if dist.get_rank() == 0:
        return None
    bins = rowbin.distributed.fit(torch.tensor(features), group=group).transform(features)
    return rowbin.distributed.histogram(bins, torch.tensor(values), group=group).numpy()


def divide(divisor):
    with rowbin.distributed.together():
        return 1 / divisor


def on_the_gpu(features, values):
    features, values = torch.tensor(features).cuda(), torch.tensor(values).cuda()
    forms = features, features.to_sparse_csr()
    binners = [rowbin.distributed.fit(form, sample_rows=100) for form in forms]
    sums = rowbin.distributed.histogram(binners[0].transform(features), values, counts=True)
    return binners, sums.cpu().numpy()
