"""Makes pages with the binary that `OBSCOV` names, and opens them in the Chromium on the PATH or at `CHROMIUM`."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]
OBSCOV = os.environ.get("OBSCOV", str(ROOT / "target/release/obscov"))


class Workshop:
    """A scratch folder with the shipped models and those beside these tests."""

    def __init__(self, folder):
        self.folder = folder
        self.binary = OBSCOV
        for shipped in [
            ROOT / "efsm",
            ROOT / "examples/uppaal",
            ROOT / "tests/results-0.1.0",
            ROOT / "tests/browser/models",
        ]:
            shutil.copytree(shipped, folder / shipped.name)

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")

    def run(self, *arguments):
        ran = subprocess.run(
            [OBSCOV, *arguments], cwd=self.folder, capture_output=True, text=True, timeout=300, check=False
        )
        assert ran.returncode in (0, 1), ran.stderr
        return ran.stdout

    def page(self, command, *more):
        """Runs a command with `--html`. Gives the page's URL, and keeps what the terminal has shown."""
        path = self.folder / f"page{len(list(self.folder.glob('*.html')))}.html"
        self.terminal = self.run(*command.split(), "--html", str(path), *more)
        return path.as_uri()


@pytest.fixture
def workshop(tmp_path):
    return Workshop(tmp_path)


@pytest.fixture(scope="session")
def drinks(tmp_path_factory):
    """The drinks machine after the tests `t1` and `t10`, which pass, and `cheap`, which fails."""
    criteria = "-c edges -c locations -c faults -c actions -c tags -c values -c states"
    return Workshop(tmp_path_factory.mktemp("drinks")).page(f"measure efsm/drinks.toml models/drinks.jsonl {criteria}")


@pytest.fixture(scope="session")
def automaton(tmp_path_factory):
    """A Mealy machine of 60 states and 720 edges, with its suite."""
    workshop = Workshop(tmp_path_factory.mktemp("automaton"))
    targets = [1, 0, 0, 12, 12, 2, 7, 0, 31, 0, 5, 5]
    edges = [
        f's{state} -> s{(state + offset) % 60} [label="in{number}/out{(state + number) % 7}"]'
        for state in range(60)
        for number, offset in enumerate(targets)
    ]
    workshop.write("machine.dot", "digraph {\n__start0 -> s0\n" + "\n".join(edges) + "\n}")
    return workshop.page("generate machine.dot")


@pytest.fixture(scope="session")
def browser():
    executable = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert executable, "no chromium was found"
    with sync_playwright() as playwright:
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        yield playwright.chromium.launch(executable_path=executable, chromium_sandbox=not is_root)


@pytest.fixture
def visit(browser):
    """Opens a URL. The test fails if the page has an error, opens a dialogue, or asks for anything but itself.

    The timers of a page that `is_paused` stand still until `page.clock.resume()`.
    """
    contexts, faults = [], []

    def opened(url, width=1400, height=900, is_paused=False, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": height}, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.split("#")[0] == url.split("#")[0] or faults.append(request.url))
        if is_paused:
            page.clock.install(time=0)
            page.clock.pause_at(3_600)
        page.goto(url)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults
