"""Compares obscov with Hypothesis's stateful testing, on the order service and its bugs.

It prints the table of docs/python.md, and needs the packages obscov and hypothesis. Python 3.11 or later reads the bugs.
"""

import statistics
import sys
import time
import types
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import obscov
import tomllib
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

FOLDER = Path(__file__).parent / "faults" / "orders"
MODEL = FOLDER / "model.toml"
SEEDS = range(5)
SUITES: dict[str, dict[str, Any]] = {
    "its default tests": {"criteria": ["edges", "faults"]},
    "99 random walks": {"random": True, "failure_rate": 0.03, "risk": 0.05, "profile": FOLDER / "walks.toml"},
}

steps = 0


def service(source: str) -> Any:
    module = sys.modules["service"] = types.ModuleType("service")
    exec(source, vars(module))  # noqa: S102 - It is the service of this repository, with one bug.
    return module


SOURCE = (FOLDER / "service.py").read_text()
RIGHT = service(SOURCE)
BUGS = tomllib.loads((FOLDER / "bugs.toml").read_text())["bug"]
BROKEN = [service(SOURCE.replace(bug["right"], bug["wrong"])) for bug in BUGS]


def answer(tested: Any, shop: object, name: str, args: dict[str, Any]) -> object:
    global steps
    steps += 1
    return tested.handle(shop, name, args)


def system_of(tested: Any) -> type:
    class System:
        def __init__(self) -> None:
            self.shop = tested.Shop()

        def send(self, name: str, args: dict[str, Any]) -> object:
            return answer(tested, self.shop, name, args)

    return System


def machine_of(tested: Any) -> type[RuleBasedStateMachine]:
    """It has a rule for each of the model's inputs, with the same ranges. Its oracle is the right service."""

    class Machine(RuleBasedStateMachine):
        def __init__(self) -> None:
            super().__init__()
            self.shop, self.oracle = tested.Shop(), RIGHT.Shop()

    def rule_for(name: str, parameters: dict[str, str]) -> Any:
        def step(self: Machine, **args: Any) -> None:
            assert answer(tested, self.shop, name, args) == RIGHT.handle(self.oracle, name, args)

        step.__name__ = name
        values: dict[str, Any] = {
            key: st.booleans() if kind == "bool" else st.integers(*map(int, kind.split("..")))
            for key, kind in parameters.items()
        }
        return rule(**values)(step)  # type: ignore[no-untyped-call]

    inputs = tomllib.loads(MODEL.read_text())["inputs"]
    return type("Machine", (Machine,), {name: rule_for(name, parameters) for name, parameters in inputs.items()})


def passes_hypothesis(tested: Any, examples: int, number: int) -> bool:
    options = settings(
        max_examples=examples,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    try:
        run_state_machine_as_test(seed(number)(machine_of(tested)), settings=options)
    except AssertionError:
        return False
    return True


@dataclass
class Figures:
    found: int
    steps: int
    seconds: float


def measure(passes: Callable[[Any], bool], passes_quickly: Callable[[Any], bool] | None = None) -> Figures:
    """The steps and seconds are those of a run on the right service, which is what each run in CI costs."""
    before, began = steps, time.perf_counter()
    assert passes(RIGHT)
    cost = (steps - before, time.perf_counter() - began)
    return Figures(sum(not (passes_quickly or passes)(tested) for tested in BROKEN), *cost)


def show(title: str, runs: list[Figures]) -> None:
    least, most = min(run.found for run in runs), max(run.found for run in runs)
    count, seconds = statistics.median(run.steps for run in runs), statistics.median(run.seconds for run in runs)
    found = f"{least}" if least == most else f"{least} to {most}"
    print(f"| {title} | {found} | {count:,.0f} | {seconds:.3g} | {count / seconds:,.0f} |", flush=True)


def measure_obscov(options: dict[str, Any], number: int) -> tuple[Figures, Figures]:
    """The figures with the making of the suite, and those with the suite at hand."""
    suite = obscov.generate(MODEL, seed=number, **options)

    def passes_suite(tested: Any) -> bool:
        return suite.run(system_of(tested), check=False).passed

    def passes_new_suite(tested: Any) -> bool:
        return obscov.generate(MODEL, seed=number, **options).run(system_of(tested)).passed

    return measure(passes_new_suite, passes_suite), measure(passes_suite)


def measure_hypothesis(examples: int, number: int) -> Figures:
    return measure(lambda tested: passes_hypothesis(tested, examples, number))


if __name__ == "__main__":
    print(f"| Tool | Bugs found, of {len(BUGS)} | Steps | Seconds | Steps a second |\n|---|--:|--:|--:|--:|")
    for title, options in SUITES.items():
        with_making, at_hand = zip(*(measure_obscov(options, number) for number in SEEDS), strict=True)
        show(f"obscov, {title}", list(at_hand))
        show("The same, with making them", list(with_making))
    show("Hypothesis, its default of 100 examples", [measure_hypothesis(100, number) for number in SEEDS])
