"""Unites the results of the items, for the terminal summary, the gate and the page."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from .. import _core
from .._errors import Error
from .._options import Option, call
from .items import Played, Source


@dataclass
class _Results:
    source: Source
    has_own_files: bool
    baseline: str | None = None
    by_item: dict[str, list[str]] = field(default_factory=dict)


@contextlib.contextmanager
def _working_in(folder: Path) -> Iterator[None]:
    """A test may have changed the working folder, which the paths are relative to."""
    before = os.getcwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)


class Coverage:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.results: dict[str, _Results] = {}
        self.outcomes: list[tuple[Source, _core.Outcome, Path | None]] = []
        self.objections: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        played: Played | None = vars(report).pop("obscov", None)
        if played:
            source = played["source"]
            results = self.results.setdefault(source["function"], _Results(source, played["has_own_files"]))
            results.baseline = results.baseline or played["baseline"]
            results.by_item[report.nodeid] = played["results"]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.INTERRUPTED and not session.shouldfail:
            return
        with _working_in(self.config.invocation_params.dir):
            for function in sorted(self.results):
                try:
                    self.conclude(self.results[function])
                except Error as error:
                    self.objections.append(f"{function}: {error}")
        has_gate = self.config.getoption("obscov_fail_under") is not None
        if has_gate and not self.results and not self.config.getoption("collectonly"):
            self.objections.append("no test of a model was run, which misses --obscov-fail-under")
        if self.objections and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def conclude(self, results: _Results) -> None:
        source, page = results.source, self.page_of(results.source)
        options: dict[str, Option] = dict(source["options"])
        if (gate := self.config.getoption("obscov_fail_under")) is not None:
            options["fail_under"] = gate
        # The order in which workers end must not show in the reports.
        in_order = sorted(results.by_item, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(9), name))
        parts = [results.baseline or "", *(result for name in in_order for result in results.by_item[name])]
        # A call writes only one page, and the marker or its config may ask for another.
        if page and results.has_own_files:
            call(source["model"], options, source["folder"]).conclude(parts)
        if page:
            options["html"] = page.absolute()
        outcome = call(source["model"], options, source["folder"]).conclude(parts)
        self.outcomes.append((source, outcome, page))
        self.objections += [f"{source['function']}: {sentence}" for sentence in outcome.shortfalls()]

    def page_of(self, source: Source) -> Path | None:
        """Each function has a page of its own, so with several the file's name gets the function's."""
        option = self.config.getoption("obscov_html")
        if not option or len(self.results) == 1:
            return Path(option) if option else None
        return Path(option).with_stem(Path(option).stem + "-" + re.sub(r"\W+", "-", source["function"]))

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        for source, outcome, page in self.outcomes:
            terminalreporter.section(f"coverage of {source['model']} by {source['function']}")
            terminalreporter.line(outcome.coverage_summary(terminalreporter.hasmarkup))
            if page:
                terminalreporter.line(f"page:   {page}")
        for objection in self.objections:
            terminalreporter.line(objection.replace("--fail-under", "the gate of"), red=True, bold=True)
