"""Times every job on an input and on one ten times as large, through the command, the library and Python.

OBSCOV names the command and OBSCOV_LIBRARY a build of benches/library.rs. Without OBSCOV, release builds of both are
made. The package `obscov` must be installed for the Python that runs this. Growth compares processor times. The worst
job is the one that would take longest if it grew so once more. The exit status is 1 if a job failed.
"""

import argparse
import importlib.util
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from .inputs import ROOT, Inputs
from .jobs import JOBS, LACKS, PROOFS

# A shorter time is mostly noise, and would inflate the growth.
LEAST_SECONDS = 0.005


class Timing(NamedTuple):
    seconds: float
    processor: float
    note: str


class Failed(Exception):
    pass


def build(*target: str) -> str:
    command = ["cargo", "build", "--release", "--quiet", "--message-format=json-render-diagnostics", *target]
    messages = map(json.loads, subprocess.check_output(command, cwd=ROOT).splitlines())
    return next(str(m["executable"]) for m in messages if m.get("executable") and m["target"]["name"] == target[1])


def programs() -> dict[str, list[str]]:
    """How each interface is started. An absent one has no words."""
    library = os.environ.get("OBSCOV_LIBRARY") or ("" if os.environ.get("OBSCOV") else build("--bench", "library"))
    return {
        "command": [os.path.abspath(os.environ.get("OBSCOV") or build("--bin", "obscov"))],
        "library": [os.path.abspath(library)] if library else [],
        "python": [sys.executable, "-m", "wide.python_side"] if importlib.util.find_spec("obscov") else [],
    }


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_job(job: str, program: list[str], inputs: Inputs, timeout: float) -> Timing:
    command, is_failing = job.split()[0], job.endswith("failing")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        words = [command, *inputs.words(JOBS[job], folder)]
        typed = (folder / words.pop()).read_text() if "<" in words else ""
        if "--" in words and program == [inputs.obscov]:
            words[-1:-1] = [sys.executable, str(ROOT / "benches/wide/system.py")]
        words = [*program, *(word for word in words if word != "<")]
        environment = {**os.environ, "PYTHONPATH": str(ROOT / "benches")}
        start, processor = time.perf_counter(), children_seconds()
        done = subprocess.run(
            words,
            input=typed,
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )
        times = [time.perf_counter() - start, children_seconds() - processor]
        if done.returncode != is_failing:
            raise Failed(f"exit status {done.returncode}: {done.stderr or done.stdout}")
        if not re.search(PROOFS.get("failing" if is_failing else command, ""), done.stdout, re.MULTILINE):
            raise Failed(f"unexpected result: {done.stdout}")
        for name in re.findall(r"=(out\S*)", JOBS[job]):
            if not (folder / name).exists() or not (folder / name).stat().st_size:
                raise Failed(f"it did not write {name}")
    # A fixed effort, or a limit on the search for a denominator, still leaves a result. Otherwise it is unfinished.
    stop = re.search(r"stopped at the (?:limit on \w+|\w+ limit)|(?<='stopped': ')[\w-]+", done.stdout)
    if stop and command != "measure" and "effort" not in stop[0]:
        raise Failed(stop[0])
    if own := re.search(r"^seconds (.+)\n\Z", done.stdout, re.MULTILINE):
        times[: len(own[1].split())] = map(float, own[1].split())
    unknown = re.search(r"^\S+(?: +[\d,]+){3} +([1-9][\d,]*) ", done.stdout, re.MULTILINE)
    return Timing(times[0], times[1], stop[0] if stop else f"{unknown[1]} unknown" if unknown else "")


def row(job: str, program: list[str], sizes: list[Inputs], timeout: float) -> tuple[float, list[str]]:
    """How bad a job is, and its cells."""
    timings: list[Timing] = []
    cells: list[str] = []
    for inputs in sizes:
        try:
            timings.append(time_job(job, program, inputs, timeout))
        except (Failed, subprocess.SubprocessError) as error:
            reason = f"over {error.timeout:g} s" if isinstance(error, subprocess.TimeoutExpired) else str(error)
            return float("inf"), [*cells, "FAILED", "", "", ""][:4] + [" ".join(reason.split())[:150]]
        cells.append(f"{timings[-1].seconds:.3f}")
    small, large = timings
    growth = large.processor / max(small.processor, LEAST_SECONDS)
    return growth * large.processor, [*cells, f"{large.processor:.3f}", f"{growth:.1f}", large.note or small.note]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the jobs whose names contain one of these")
    parser.add_argument("--interface", action="append", choices=list(LACKS), help="use only this interface")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=30, help="the seconds after which a job has failed")
    parser.add_argument("--keep", type=Path, help="leave the inputs in this folder")
    options = parser.parse_args()
    if unknown := [name for name in options.names if not any(name in job for job in JOBS)]:
        parser.error(f"no job's name contains {unknown[0]!r}; the jobs are: {', '.join(JOBS)}")
    starts, rows = programs(), list[tuple[float, list[str]]]()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        sizes = [Inputs(starts["command"][0], folder / f"x{size}", options.seed, size) for size in (1, 10)]
        for job in (job for job in JOBS if any(name in job for name in options.names or [""])):
            print(job, file=sys.stderr)
            for interface in options.interface or LACKS:
                if job.startswith(LACKS[interface]):
                    rows.append((-2, [job, interface, "", "", "", "", "absent: it has no such function"]))
                elif not starts[interface]:
                    rows.append((-1, [job, interface, "", "", "", "", "absent: not built or installed"]))
                else:
                    badness, cells = row(job, starts[interface], sizes, options.timeout)
                    rows.append((badness, [job, interface, *cells]))
    print(
        "| Job | Interface | Small, s | Large, s | Large, processor s | Growth | Note |\n|---|---|--:|--:|--:|--:|---|"
    )
    for _, cells in sorted(rows, key=lambda row: -row[0]):
        print("| {:28} | {:7} | {:>6} | {:>6} | {:>6} | {:>5} | {} |".format(*cells))
    sys.exit(any(badness == float("inf") for badness, _ in rows))
