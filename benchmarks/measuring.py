"""Clocks and gauges that the benchmarks share."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

DATA = Path(__file__).parents[2] / "shared" / "data"
NO_DATA = "left out: the public data sets are not at ../shared/data"
PEAK = """import atexit, sys
from axpomcp_ros.cli.app import main
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr))
main()"""


def timed(job):
    """Seconds, and the job's result."""
    begun = time.perf_counter()
    result = job()
    return time.perf_counter() - begun, result


def median_time(job, repeats=5):
    return statistics.median(timed(job)[0] for _ in range(repeats))


def command(*words, cwd=None):
    """The JSON of an axpomcp command, run as its own process."""
    line = [sys.executable, "-m", "axpomcp_ros.cli.app", *map(str, words), "--json"]
    return json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE, cwd=cwd).stdout)


def cost(line, folder):
    """Seconds and peak megabytes of an axpomcp command."""
    words = [sys.executable, "-c", PEAK, *line.split()]
    seconds, done = timed(lambda: subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True))
    return seconds, int(done.stderr.split()[-1]) >> 10


def megabytes(pid="self", field="VmRSS"):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def cpu_seconds(pid):
    return sum(int(each.read_text().split()[0]) for each in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def mean_and_error(values, digits=3):
    return f"{statistics.mean(values):.{digits}f} ± {statistics.stdev(values) / len(values) ** 0.5:.{digits}f}"
