"""python -m bench [NAME ...]. Run it on a machine that is otherwise idle."""

import argparse
import importlib
import os
import signal
import sys
from pathlib import Path

RESULTS = Path(__file__).with_name("results")
NAMES = (
    "tracking",
    "operator",
    "step",
    "latency",
    "video",
    "live",
    "validation",
    "damage",
    "export",
    "generation",
    "planning",
    "learning",
    "vision",
    "faults",
    "soak",
    "live_policy",
    "solvers",
    "two_arms",
    "studio",
    "rendering",
)

parser = argparse.ArgumentParser(prog="python -m bench")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; default all")
names = parser.parse_args().names or NAMES
if unknown := set(names) - set(NAMES):
    parser.error(f"no benchmark {unknown.pop()!r}. Benchmarks: {', '.join(NAMES)}.")

# For the tests' way of starting and probing nodes.
sys.path.append(str(Path(__file__).parent.parent / "test/support"))
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
# nohup and a shell's & ignore it, and so would every process that a benchmark stops.
signal.signal(signal.SIGINT, signal.default_int_handler)
for name in names:
    RESULTS.mkdir(exist_ok=True)
    with (RESULTS / f"{name}.md").open("w") as saved:
        for what, figure in importlib.import_module(f"bench.{name}").measure():
            for file in (sys.stdout, saved):
                print(f"| {name} | {what} | {figure} |", file=file, flush=True)
