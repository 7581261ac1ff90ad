import json
from pathlib import Path

import pytest

TEST = """
import pytest
from doors import *

@pytest.fixture
def door():
    return {system}

@pytest.mark.obscov("door.toml", {options})
def test_door(model_test, door):
    model_test.run(door)
"""


@pytest.fixture
def project(pytester, folder):
    """Writes tests/test_door.py, with the model beside it, and gives a function that runs pytest."""
    tests = pytester.mkdir("tests")
    (tests / "door.toml").write_text((folder / "door.toml").read_text())
    (tests / "doors.py").write_text(Path(__file__).with_name("doors.py").read_text())

    def run(*arguments, system="Door", options="", text=TEST):
        (tests / "test_door.py").write_text(text.format(system=system, options=options))
        return pytester.runpytest_subprocess(*arguments)

    run.tests = tests
    return run


def table(result):
    return [line.split() for line in result.outlines if line.startswith(("edges ", "faults "))]


def test_each_test_is_an_item_and_the_summary_has_the_coverage(project):
    result = project("-v", "--obscov-fail-under=100", "--obscov-html=page.html")
    assert result.ret == 0 and result.parseoutcomes()["passed"] >= 1
    result.stdout.fnmatch_lines(["*test_door[[]t1-*unlock*[]] PASSED*", "*coverage of door.toml*", "page: *page.html"])
    assert [row[-1] for row in table(result)] == ["100%", "100%"]
    assert "unlock" in (project.tests.parent / "page.html").read_text()


@pytest.mark.parametrize(("more", "options"), [(["-n", "2", "--obscov-html=p.html"], ""), ([], "html='../p.html'")])
def test_the_page_has_the_steps_of_each_item_and_offers_what_was_left_out(project, page_data, more, options):
    project("-k", "t1- or t2-", *more, options="criteria='edge-pairs', extra_states=0, " + options)
    data = page_data(project.tests.parent / "p.html")
    assert [test["name"] for test in data["tests"]] == ["t1", "t2"] and data["offers"]
    for test in data["tests"]:
        trace = json.loads(test["trace"])
        assert len(trace["events"]) == test["events"] > 0 and all(trace["steps"])
        assert min(json.loads(test["items"])) >= 0


@pytest.mark.parametrize("more", [[], ["-p", "no:cacheprovider"]])
def test_workers_give_the_same_coverage_as_one_process(project, more):
    alone, shared = (project(*own, *more, options="extra_states=1") for own in ([], ["-n", "2"]))
    assert alone.parseoutcomes() == shared.parseoutcomes() and alone.parseoutcomes()["passed"] > 2
    assert table(alone) == table(shared) != []


def test_the_gate_counts_only_what_was_run(project):
    options = "extra_states=0"
    result = project("-k", "t1-", "--obscov-fail-under=100", options=options)
    assert result.ret == 1 and result.parseoutcomes()["passed"] == 1
    result.stdout.fnmatch_lines(["uncovered in faults:", "*faults is covered to *"])
    assert project("-k", "t1-", options=options + ", fail_under=100").ret == 1
    assert 0 < project("-k", "refuse", options=options).parseoutcomes()["deselected"]
    result = project("--obscov-fail-under=1", text="def test_other(): pass")
    assert result.ret == 1 and "no test of a model was run" in result.stdout.str()


def test_a_failure_is_shrunk_unless_the_system_is_one_instance(project):
    result = project(system="Jammed")
    result.stdout.fnmatch_lines(['*raise OSError("the bolt is stuck")', "*has 2 inputs*"])
    assert result.ret == 1 and "_host.py" not in result.stdout.str()
    result = project(system="Forgetful()")
    assert result.ret == 1 and "shortest" not in result.stdout.str()
    assert project(system="Door()").ret == 0


def test_the_suite_is_cached_until_the_model_changes(project):
    project()
    [suite] = project.tests.parent.glob(".pytest_cache/**/suite.jsonl")
    written = suite.stat().st_mtime_ns
    assert project().ret == 0 and suite.stat().st_mtime_ns == written

    suite.write_text(suite.read_text().splitlines()[0])
    assert project("--obscov-fail-under=100").ret == 0

    model = project.tests / "door.toml"
    model.write_text(model.read_text().replace("CODE = 7", "CODE = 6"))
    result = project()
    assert result.ret == 1 and "stale" not in result.stdout.str()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TEST.replace("model_test.run(door)", "pass"), "did not call `model_test.run`"),
        (TEST.replace("(model_test, door)", "(door)"), "must take `model_test`"),
        (TEST.replace("@pytest.mark.obscov", "#"), "needs `@pytest.mark.obscov"),
        (TEST.replace("door.toml", "none.toml"), "none.toml"),
        (TEST.replace("{options}", "jobs=2"), "use pytest-xdist"),
        (TEST.replace("def test_door", "@pytest.mark.obscov('door.toml')\ndef test_door"), "several `obscov` markers"),
    ],
)
def test_a_test_that_would_check_nothing_does_not_pass(project, text, words):
    result = project(text=text)
    assert result.ret != 0 and words in result.stdout.str()


@pytest.mark.parametrize(
    ("system", "status"),
    [("Door", 0), ("Door()", 0), ("Forgetful", 1), ("Jammed", 1), ("__import__('obscov').adapt(Lock, **MAPPING)", 0)],
)
def test_exported_tests_take_the_same_systems(project, pytester, system, status):
    import obscov

    exported = project.tests / "test_exported.py"
    obscov.generate(project.tests / "door.toml", criteria="faults", template="pytest", output=exported)
    assert "import obscov" not in exported.read_text()
    fixture = f"import pytest\nfrom doors import *\n@pytest.fixture\ndef system():\n    return {system}"
    (project.tests / "conftest.py").write_text(fixture)
    assert pytester.runpytest_subprocess("-p", "no:obscov").ret == status


OTHER = """
@pytest.mark.obscov("door.toml", {options})
def test_other(model_test):
    model_test.run(Door)
"""


@pytest.mark.parametrize("more", [[], ["-n", "2"]])
@pytest.mark.parametrize("marker", ["", "@pytest.mark.skip\n"])
def test_a_function_that_is_skipped_misses_its_gate_and_one_that_is_deselected_does_not(project, marker, more):
    def run(gate, *arguments):
        text = TEST.replace("def test_door", marker + "def test_door").replace("{options}", gate) + OTHER
        return project(*arguments, *more, text=text, system="pytest.skip('no door')")

    for result in [run("fail_under=100"), run("", "--obscov-fail-under=100")]:
        assert result.ret == 1 and result.parseoutcomes()["skipped"]
        result.stdout.fnmatch_lines(["*::test_door: edges is covered to 0%*"])
    assert run("").ret == run("fail_under=100", "-k", "other").ret == 0


def test_no_report_replaces_another_or_a_test(project):
    assert project("--obscov-html=all.html", options="html='own.html'").ret == 0
    assert (project.tests / "own.html").exists() and (project.tests.parent / "all.html").exists()
    for options in ["html='r.html'", "junit='r.xml'"]:
        result = project(text=TEST + OTHER, options=options)
        assert result.ret != 0 and "test_door writes" in result.stdout.str()
    for arguments, options in [(["--obscov-html", "tests/test_door.py"], ""), ([], "junit='test_door.py'")]:
        assert project(*arguments, options=options).ret != 0
        assert "def test_door" in (project.tests / "test_door.py").read_text()
