"""Coverage results."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from . import _core
from ._errors import Failure

Status = Literal["covered", "possible", "uncovered", "infeasible", "unknown"]
Verdict = Literal["pass", "weak-pass", "inconclusive", "fail"]


@dataclass(frozen=True)
class Criterion:
    """The coverage of one criterion."""

    name: str
    percent: int | None
    """Of the feasible items, rounded down. `None` if there are none, or their number is unknown."""
    items: dict[str, Status]

    def having(self, status: Status) -> list[str]:
        """The names of the items with this status."""
        return [name for name, own in self.items.items() if own == status]


class Report:
    """Verdicts and coverage. `str` gives the summary that the command prints."""

    __module__ = "obscov"

    def __init__(self, outcome: _core.Outcome) -> None:
        self._outcome = outcome

    @cached_property
    def json(self) -> dict[str, Any]:
        """All of it, as `--json` prints it."""
        whole: dict[str, Any] = json.loads(self._outcome.json())
        return whole

    @property
    def passed(self) -> bool:
        """Whether every test passed, and `fail_under` was met."""
        return self._outcome.passed()

    @cached_property
    def criteria(self) -> dict[str, Criterion]:
        """By name."""
        return {
            own["name"]: Criterion(own["name"], percent, {item["name"]: item["status"] for item in own["items"]})
            for own, percent in zip(self.json["criteria"], self._outcome.percentages(), strict=True)
        }

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """By the names of the tests. A generated suite has none."""
        return {test["name"]: test["verdict"] for test in self.json.get("tests", [])}

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self._outcome.summary()

    def __repr__(self) -> str:
        figures = (f"{own.name} {'?' if own.percent is None else own.percent}%" for own in self.criteria.values())
        return f"<obscov.Report: {', '.join(['passed' if self.passed else 'not passed', *figures])}>"


def checked(outcome: _core.Outcome, check: bool) -> Report:
    __tracebackhide__ = True
    report = Report(outcome)
    if check and not report.passed:
        raise Failure(outcome.objections(), report)
    return report
