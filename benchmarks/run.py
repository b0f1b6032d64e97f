"""Runs the benchmarks, and prints each figure as a row of a Markdown table.

./dev bench                       all of them
./dev bench planning shield.gate  a file, or one function in it
"""

import importlib
import os
import sys
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path += [
    str(Path(__file__).parents[1] / folder) for folder in ("harness", "test", "test/nodes")
]  # for oracles and rigs

FILES = [
    "planning",
    "synthesis",
    "auto",
    "shield",
    "services",
    "clouds",
    "routes",
    "sites",
    "robots",
    "fleets",
    "real_floors",
    "commands",
]
NEED_ROS = ["shield", "services", "clouds", "fleets"]


def main():
    for name in sys.argv[1:] or FILES:
        file, _, only = name.partition(".")
        if file not in FILES:
            sys.exit(f"unknown benchmark '{file}'; the choices are {', '.join(FILES)}")
        if file in NEED_ROS and os.environ.get("AXPOMCP_ROS") == "none":
            print(f"\n{file}: left out, since there is no ROS 2 here")
            continue
        print(f"\n| {file} | measured |\n| --- | --- |")
        for benchmark in importlib.import_module(file).BENCHMARKS:
            if only in ("", benchmark.__name__):
                for what, figure in benchmark():
                    print(f"| {what} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
