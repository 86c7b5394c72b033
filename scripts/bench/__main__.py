"""Runs the benchmark groups, printing a table and keeping the JSON up to date as rows come in."""

from __future__ import annotations

import argparse
import json
import os
import re
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

import rowbin

from . import (
    bins,
    columns,
    fill,
    ingest,
    is_max,
    parse,
    queries,
    report,
    scaling,
    tree_kinds,
    trees,
    upload,
)
from .harness import PEER_PACKAGES, Bench

GROUPS = {
    "fill": [fill.run],
    "is-max": [is_max.run, queries.run],
    "calls": [is_max.run_small],
    "upload": [upload.run],
    "bins": [bins.run],
    "ingest": [ingest.run],
    "columns": [columns.run],
    "parse": [parse.run],
    "trees": [trees.run],
    "scaling": [scaling.run],
    "tree-scaling": [trees.run_scaling],
    "tree-kinds": [tree_kinds.run],
    "awkward": [is_max.run_awkward, scaling.run_awkward],
}


def describe_machine(bench: Bench) -> dict[str, Any]:
    installed = metadata.packages_distributions()
    packages = {PEER_PACKAGES[peer] for peer in bench.peers(*PEER_PACKAGES)}
    return {
        "gpu": torch.cuda.get_device_name() if bench.on_gpu else None,
        "cpu": re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1],
        "cores": len(os.sched_getaffinity(0)),
        "versions": {name: metadata.version(installed[name][0]) for name in sorted(packages)},
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS), metavar="GROUP")
    parser.add_argument("--device", choices=["cpu", "cuda"], help="default: the GPU if one works")
    parser.add_argument("--scale", type=float, default=1, help="a factor on every row count")
    parser.add_argument("--without", nargs="+", choices=PEER_PACKAGES, default=[], metavar="PEER")
    parser.add_argument("--out", type=Path, default=Path("bench.json"))
    options = parser.parse_args()

    device = options.device or next(build.name for build in rowbin.backends() if build.usable)
    bench = Bench(device, options.scale, tuple(options.without))
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("JAX_PLATFORMS", device)
    results = {"machine": describe_machine(bench), **asdict(bench), "groups": {}}
    lines = [report.HEADER]
    print(report.HEADER)
    for group in options.only:
        for run in GROUPS[group]:
            for row in run(bench):
                lines.append(report.line(row))
                print(lines[-1], flush=True)
                results["groups"].setdefault(group, []).append(asdict(row))
                options.out.write_text(json.dumps(results, indent=1) + "\n")
    options.out.with_suffix(".md").write_text("\n".join(lines) + "\n")


main()
