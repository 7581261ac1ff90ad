"""Makes a pytest item of each test of a marked function's model."""

import os
import re
import shutil
import tempfile
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import pytest

from .. import _core
from .._errors import Error
from .._model_test import ModelTest
from .._options import Option, StrPath, as_plain, call

__tracebackhide__ = True

_MAX_ID_CHARACTERS = 60
# These concern a whole run, and pytest plays one test at a time.
_REFUSED = {
    "jobs": "pytest-xdist",
    "shard": "pytest-xdist",
    **dict.fromkeys(["record", "replay", "purpose"], "`obscov.run`"),
}


class Source(TypedDict):
    """A marker's arguments, in a form that pytest-xdist can send."""

    function: str
    model: str
    options: dict[str, bool | str | list[str]]
    folder: str


class Played(TypedDict):
    """What an item's report carries to `Coverage`. A process sends each baseline once."""

    source: Source
    has_own_files: bool
    results: list[str]
    baseline: str | None


@dataclass
class _Suite:
    source: Source
    plan: _core.Plan
    is_baseline_sent: bool = False


@dataclass(frozen=True)
class _Case:
    suite: _Suite
    position: int
    name: str
    edges: list[str]


_CACHE = pytest.StashKey[Path]()
_TEST = pytest.StashKey[ModelTest]()
# The function that writes each report file.
_WRITERS = pytest.StashKey[dict[Path, str]]()


def _cache_folder(config: pytest.Config) -> Path:
    """All workers must collect the same tests, so without pytest's cache they share a temporary folder."""
    if _CACHE not in config.stash:
        if shared := getattr(config, "workerinput", {}).get("obscov_cache"):
            config.stash[_CACHE] = Path(shared)
        else:
            config.stash[_CACHE] = _lasting_folder(config) or _temporary_folder(config)
    return config.stash[_CACHE]


def _lasting_folder(config: pytest.Config) -> Path | None:
    # Another build of obscov may choose other tests, even if its version is the same.
    library = os.stat(_core.__file__)
    try:
        folder = config.cache.mkdir("obscov") / f"{_core.VERSION}-{library.st_size}"
        folder.mkdir(exist_ok=True)
    except (AttributeError, OSError):  # The cache is switched off, or the project is read-only.
        return None
    return folder if os.access(folder, os.W_OK) else None


def _temporary_folder(config: pytest.Config) -> Path:
    folder = tempfile.mkdtemp(prefix="obscov-")
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    return Path(folder)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    if not hasattr(node.config, "cache"):
        node.workerinput["obscov_cache"] = str(_cache_folder(node.config))


def _suite(metafunc: pytest.Metafunc, model: StrPath, /, suite: StrPath | None = None, **options: Option) -> _Suite:
    for name in options.keys() & _REFUSED:
        raise TypeError(f"the marker takes no `{name}`: use {_REFUSED[name]}")
    # A path that is relative to the working folder keeps reports free of the machine's own paths.
    folder = metafunc.definition.path.parent
    folder = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    start = "" if folder == Path() else str(folder)
    source = Source(
        function=metafunc.definition.nodeid, model=os.fspath(model), options=as_plain(options), folder=start
    )
    stored = None if suite is None else Path(suite)
    cache, is_for_a_page = _cache_folder(metafunc.config), bool(metafunc.config.getoption("obscov_html"))
    plan = call(model, source["options"], start).plan(stored, cache, is_for_a_page)
    for path in plan.report_files():
        _claim(metafunc.config, path, source["function"])
    return _Suite(source, plan)


def _claim(config: pytest.Config, path: Path, function: str) -> None:
    """One function's report must not replace another's, which may have failures, nor the code of a test."""
    if path.suffix == ".py":
        raise Error(f"{path} is Python code, and writing a report to it would lose it")
    writer = config.stash.setdefault(_WRITERS, {}).setdefault(path.resolve(), function)
    if writer != function:
        raise Error(f"{writer} writes {path} too: give each function a file of its own")


def _title(name: str, subjects: list[str]) -> str:
    """`t1-unlock-miss`, with as many subjects as fit. It has nothing that a shell or `-k` would take apart."""
    title = re.sub(r"[^\w.]+", "_", name)
    words = list(dict.fromkeys(re.sub(r"[^\w.]+", "_", subject).strip("_") for subject in subjects))
    for position, word in enumerate(words):
        if position > 0 and len(title) + len(word) >= _MAX_ID_CHARACTERS:
            return f"{title}+{len(words) - position}"
        title += f"-{word[:_MAX_ID_CHARACTERS]}"
    return title


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marker = metafunc.definition.get_closest_marker("obscov")
    if "model_test" not in metafunc.fixturenames:
        # The marker of a class or a module may have functions below it that need no model.
        if any(own.name == "obscov" for own in metafunc.definition.own_markers):
            pytest.fail(f"{metafunc.definition.name} is marked `obscov`, so it must take `model_test`", pytrace=False)
        return
    if not marker:
        pytest.fail(f"{metafunc.definition.name} takes `model_test`, so it needs `@pytest.mark.obscov(model)`", False)
    # A function's marker overrides that of its class, but of two in one place neither is the obvious one.
    places = [node for node, _ in metafunc.definition.iter_markers_with_node("obscov")]
    if places.count(places[0]) > 1:
        pytest.fail(f"{metafunc.definition.name} has several `obscov` markers: write a function for each", False)
    try:
        suite = _suite(metafunc, *marker.args, **marker.kwargs)
    except (Error, TypeError) as error:
        raise pytest.fail.Exception(f"{metafunc.definition.name}: {error}", pytrace=False) from None
    tests = suite.plan.tests()
    cases = [_Case(suite, position, name, edges) for position, (name, _, edges) in enumerate(tests)]
    ids = [_title(name, subjects or edges) for name, subjects, edges in tests]
    metafunc.parametrize("model_test", cases, indirect=True, ids=ids)


def _case_of(item: pytest.Item) -> _Case | None:
    case = getattr(getattr(item, "callspec", None), "params", {}).get("model_test")
    return case if isinstance(case, _Case) else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Lets `-k` find a test by any edge that it takes."""
    for item in items:
        if case := _case_of(item):
            item.extra_keyword_matches.update(case.edges)


@pytest.fixture
def model_test(request: pytest.FixtureRequest) -> ModelTest:
    """One test of the model that `@pytest.mark.obscov` names. Call its `run` with your system."""
    if any(marker.name == "obscov" for marker in request.node.callspec.marks):
        pytest.fail("the marker `obscov` belongs on a function, and not on one of its parameters", pytrace=False)
    case: _Case = request.param
    test = ModelTest(case.suite.plan, case.position, case.name)
    request.node.stash[_TEST] = test
    return test


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    yield
    if _TEST in item.stash and not item.stash[_TEST]._outcomes:
        pytest.fail("the test did not call `model_test.run`, so it has checked nothing", pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    # An item that ends in its setup has covered nothing, and its function's gate must hear of that.
    is_last = report.when == "call" or (report.when == "setup" and not report.passed)
    if is_last and (case := _case_of(item)):
        suite, outcomes = case.suite, item.stash[_TEST]._outcomes if _TEST in item.stash else []
        vars(report)["obscov"] = Played(
            source=suite.source,
            has_own_files=bool(suite.plan.report_files()),
            results=[outcome.part() for outcome in outcomes],
            baseline=None if suite.is_baseline_sent else suite.plan.baseline(),
        )
        suite.is_baseline_sent = True
    return report
