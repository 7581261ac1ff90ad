"""Measures how long large pages take to make, and how long Chromium takes to open them.

Usage: python3 benches/page/open.py [OBSCOV]. It needs Playwright, and `chromium` on the PATH.
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

RUNS = 5
# The time from the start of the navigation until the first frame after the script has been painted.
UNTIL_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"


def write_inputs(folder: Path) -> None:
    """A Mealy machine of 1,500 edges, a log of 100,000 events for it, and a counter with 100,000 states."""
    draw = random.Random(1)
    # Most edges lead to a state nearby, as they do in a protocol.
    targets = [
        [(state + 1 if number == 0 else max(0, state + draw.randint(-12, 4))) % 150 for number in range(10)]
        for state in range(150)
    ]
    edges = [
        f's{state} -> s{target} [label="in{number}/out{target % 9}"]'
        for state, row in enumerate(targets)
        for number, target in enumerate(row)
    ]
    (folder / "machine.dot").write_text("digraph {\n__start0 -> s0\n" + "\n".join(edges) + "\n}")

    lines = []
    for test in range(500):
        state = 0
        for _ in range(100):
            number = draw.choice([0] * 30 + list(range(10)))
            state = targets[state][number]
            lines.append(json.dumps({"test": f"t{test}", "input": f"in{number}", "output": f"out{state % 9}"}))
    (folder / "machine.jsonl").write_text("\n".join(lines))

    counter = "variables.n = '0..99999'\ninputs.up = {}\nedge = [{ input = 'up', guard = 'n < 99999', update = 'n++' }]"
    (folder / "counter.toml").write_text(counter)
    (folder / "counter.jsonl").write_text('{"input":"up"}\n' * 90_000)


def seconds_to_run(command: list[str], folder: Path) -> float:
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began


def seconds_to_open(browser: Browser, url: str) -> float:
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.goto(url)
        milliseconds = float(page.evaluate(UNTIL_PAINTED))
        page.wait_for_selector("#picture .location", state="attached")
        return milliseconds / 1000


def main() -> None:
    obscov = str(Path(sys.argv[1] if len(sys.argv) > 1 else "target/release/obscov").resolve())
    cases = [
        ("generate machine.dot", ["", "scope=whole"]),
        ("measure machine.dot machine.jsonl -c edges -c edge-pairs", ["", "scope=whole&location=s3"]),
        ("measure counter.toml counter.jsonl -c states", ["", "tab=items", "test=counter.jsonl&step=80000"]),
    ]
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        write_inputs(folder)
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), chromium_sandbox=not is_root)
        for arguments, views in cases:
            command, page = [obscov, *arguments.split()], folder / "page.html"
            plain, with_page = seconds_to_run(command, folder), seconds_to_run([*command, "--html", str(page)], folder)
            print(f"{arguments}: {plain:.1f} s, or {with_page:.1f} s with a page of {page.stat().st_size / 1e6:.1f} MB")
            for view in views:
                median = statistics.median(seconds_to_open(browser, f"{page.as_uri()}#{view}") for _ in range(RUNS))
                print(f"  #{view} opens in {median:.2f} s")


if __name__ == "__main__":
    main()
