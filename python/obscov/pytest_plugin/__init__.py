"""The pytest plugin. `items` makes an item of each generated test, and `coverage` reports on them all."""

import argparse

import pytest

from .coverage import Coverage
from .items import (
    model_test,
    pytest_collection_modifyitems,
    pytest_configure_node,
    pytest_generate_tests,
    pytest_runtest_call,
    pytest_runtest_makereport,
)

__all__ = [
    "model_test",
    "pytest_addoption",
    "pytest_collection_modifyitems",
    "pytest_configure",
    "pytest_configure_node",
    "pytest_generate_tests",
    "pytest_runtest_call",
    "pytest_runtest_makereport",
]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("obscov", "model-based tests")
    group.addoption(
        "--obscov-fail-under", metavar="PERCENT", type=percent, help="fail if any criterion is covered less"
    )
    group.addoption("--obscov-html", metavar="FILE", type=page, help="write the coverage as a self-contained page")


def percent(text: str) -> float:
    value = float(text.removesuffix("%"))
    if not 0 <= value <= 100:
        raise ValueError(text)
    return value


def page(text: str) -> str:
    """If the file's name is forgotten, the option takes the next word, which is most often a test's file."""
    if not text.lower().endswith((".html", ".htm")):
        raise argparse.ArgumentTypeError(f"the page's name must end in .html, and {text} does not")
    return text


def pytest_configure(config: pytest.Config) -> None:
    help_text = "obscov(model, suite=None, **options): play each test of the model through the fixture `model_test`"
    config.addinivalue_line("markers", help_text)
    # Under pytest-xdist the workers play the tests, and only their controller reports.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Coverage(config), "obscov-coverage")
