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
_TEST = pytest.StashKey[tuple[_Case, ModelTest]]()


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
    return _Suite(source, call(model, source["options"], start).plan(stored, cache, is_for_a_page))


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
    try:
        suite = _suite(metafunc, *marker.args, **marker.kwargs)
    except (Error, TypeError) as error:
        raise pytest.fail.Exception(f"{metafunc.definition.name}: {error}", pytrace=False) from None
    tests = suite.plan.tests()
    cases = [_Case(suite, position, name, edges) for position, (name, _, edges) in enumerate(tests)]
    ids = [_title(name, subjects or edges) for name, subjects, edges in tests]
    metafunc.parametrize("model_test", cases, indirect=True, ids=ids)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Lets `-k` find a test by any edge that it takes."""
    for item in items:
        case = getattr(getattr(item, "callspec", None), "params", {}).get("model_test")
        if isinstance(case, _Case):
            item.extra_keyword_matches.update(case.edges)


@pytest.fixture
def model_test(request: pytest.FixtureRequest) -> ModelTest:
    """One test of the model that `@pytest.mark.obscov` names. Call its `run` with your system."""
    case: _Case = request.param
    test = ModelTest(case.suite.plan, case.position, case.name)
    request.node.stash[_TEST] = (case, test)
    return test


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    yield
    if _TEST in item.stash and not item.stash[_TEST][1]._outcomes:
        pytest.fail("the test did not call `model_test.run`, so it has checked nothing", pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when == "call" and _TEST in item.stash:
        case, test = item.stash[_TEST]
        baseline = None if case.suite.is_baseline_sent else case.suite.plan.baseline()
        results = [outcome.part() for outcome in test._outcomes]
        vars(report)["obscov"] = Played(source=case.suite.source, results=results, baseline=baseline)
        case.suite.is_baseline_sent = True
    return report
