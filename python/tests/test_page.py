import json

import obscov
import pytest
from doors import Door, Forgetful


def run(system):
    obscov.run("door.toml", system, html="p.html", record="log.jsonl", check=False)


def run_a_suite(system):
    obscov.generate("door.toml", criteria="faults").run(system, html="p.html", check=False)


def measure(system):
    run(system)
    obscov.measure("door.toml", "log.jsonl", criteria="faults", html="p.html", check=False)


@pytest.mark.parametrize("job", [run, run_a_suite, measure])
@pytest.mark.parametrize("system", [Door, Forgetful])
def test_the_page_has_the_steps_of_each_test(page_data, job, system):
    job(system)
    data = page_data("p.html")
    assert data["tests"] and all(json.loads(test["trace"])["events"] for test in data["tests"])
    assert any("story" in test for test in data["tests"]) == bool(data["offers"]) == (system is Forgetful)
