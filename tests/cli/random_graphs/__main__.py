"""Runs any number of random graphs: `python3 -m random_graphs`, in tests/cli."""

import argparse
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from harness import HOSTILE_DEVICES, Cldag

from .compare import make_case, report


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="graphs")
    parser.add_argument("--seed", type=int, default=1000, help="of the first graph")
    parser.add_argument("--sizes", type=int, default=3, help="at which each graph runs")
    parser.add_argument("--elements", type=int, default=200_000, help="the most in one array")
    parser.add_argument("--pack", type=int, default=5, help="graphs in one run")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start nothing after this long")
    parser.add_argument("--hostile", choices=HOSTILE_DEVICES, help="go through the hostile driver")
    parser.add_argument(
        "--kinds", nargs="+", default=(), help="of node, as generate.py and programs.py name them"
    )
    parser.add_argument(
        "--memory", action="store_true", help="run each graph alone, in too little memory to hold it"
    )
    options = parser.parse_args()
    options.pack = 1 if options.memory else options.pack
    return options


def run_pack(options, deadline, first):
    """Returns the graphs that passed, the failures (at most one), and the graphs that --memory had refused."""
    if time.monotonic() > deadline:
        return 0, 0, 0
    seeds = range(first, min(first + options.pack, options.seed + options.count))
    cldag = Cldag(tempfile.mkdtemp(prefix=f"cldag-random-{first}-"))
    settings = HOSTILE_DEVICES.get(options.hostile, {})
    refused = 0
    for variant in range(options.sizes):
        if options.hostile:
            cldag.use_hostile_driver(seed=first + variant, **settings)
        cases = [
            make_case(
                seed, variant, options.elements, "no_double" not in settings, options.kinds, options.memory
            )
            for seed in seeds
        ]
        if failure := report(cldag, cases):
            print(f"{failure}\n", flush=True)
            return 0, 1, 0
        refused |= cases[0].refused
    shutil.rmtree(cldag.folder)
    return len(seeds) - refused, 0, refused


def main():
    options = parse_options()
    firsts = range(options.seed, options.seed + options.count, options.pack)
    with ProcessPoolExecutor(options.jobs) as pool:
        results = list(pool.map(partial(run_pack, options, time.monotonic() + options.seconds), firsts))
    passed, failed, refused = map(sum, zip(*results, strict=True))
    print(f"{passed} passed, {failed} failed" + f", {refused} refused at some size" * options.memory)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
