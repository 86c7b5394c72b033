"""What the processes of test_distributed.py run."""

import contextlib
from datetime import timedelta
from unittest import mock

import numpy as np
import streams
import torch
import torch.distributed as dist
from arrays import host
from torch.distributed import _functional_collectives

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


def trees(calls, device="cpu", runtime=None):
    """Each call's tree and leaves, or its error. A runtime works on a stream of its own."""
    runtime, outcomes = runtime and streams.RUNTIMES[runtime](), []
    for grower, bins, arguments in calls:
        if runtime:
            arguments = {k: runtime.ready(v) if np.ndim(v) else v for k, v in arguments.items()}
        try:
            with runtime.current() if runtime else contextlib.nullcontext():
                tree, leaves = rowbin.distributed.grow(grower, bins.to(device), **arguments)
                outcomes.append((rowbin.Tree(*map(host, tree)), host(leaves)))
        except Exception as error:
            outcomes.append(error)
    return outcomes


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


def of_other_arrays(bins, values):
    """The kind and contents of float32 sums, from a rowbin.Array and from JAX without x64."""
    import jax

    stored = rowbin.Metadata(len(values), label=values).label
    kinds = {rowbin.Array: stored, jax.Array: jax.device_put(values, jax.devices("cpu")[0])}
    sums = {k: rowbin.distributed.histogram(bins, v, dtype="float32") for k, v in kinds.items()}
    apart = {
        kind: rowbin.distributed.histogram(bins, channels=[vector], dtype="float32")
        for kind, vector in kinds.items()
    }
    return [(isinstance(got, kind), host(got)) for kind, got in (*sums.items(), *apart.items())]


def winner_of_a_pending_sum(values):
    pending = _functional_collectives.all_reduce(torch.tensor(values), "sum", dist.group.WORLD)
    return rowbin.argmax(pending[1:]).item()


def late_totals(runtime, bins, values, dtype, waits):
    """Sums whose total reaches torch's stream late, as any collective's may."""
    runtime, collectives, kept = streams.RUNTIMES[runtime](), streams.Torch(), []
    bins, values, all_reduce = bins.to("cuda"), runtime.ready(values), dist.all_reduce

    def all_reduce_late(share, group):
        total = share.clone()
        all_reduce(total, group=group)
        collectives.stall()
        share.copy_(total)

    no_wait = mock.patch.object(rowbin.distributed, "wait_for")
    with (
        mock.patch.object(dist, "all_reduce", all_reduce_late),
        contextlib.nullcontext() if waits else no_wait,
        collectives.current(),
        runtime.current(),
    ):
        for _ in range(2):  # the first round loads kernels, which may wait; so would freeing
            kept.append(rowbin.distributed.histogram(bins, values, dtype=dtype))
            seen = host(kept[-1])
    torch.cuda.synchronize()
    return seen
