"""What holds for the page as a whole: its statements, its size, narrow screens, users' text, and its other sources."""

import json
import subprocess
import time
from urllib.parse import urlencode

import pytest
from helpers import has_class, item_names, rows, shape, tab, type_into
from playwright.sync_api import expect

VIEWS = ["", "tab=items&item=edge(run_out)", "tab=source&criterion=faults&line=29", "tab=tests&edge=pay", "test=cheap"]


def words(text):
    return " ".join(text.replace(":", " ").split())


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        ("generate one-way.toml --postamble", "1 test without a postamble"),
        ("generate efsm/vault.toml --random --failure-rate 0.2", "if all pass, that supports a failure rate"),
        ("measure efsm/drinks.toml models/drinks.jsonl", "1 failed"),
    ],
)
def test_the_page_states_all_that_the_terminal_does(visit, workshop, command, warning):
    workshop.write("one-way.toml", "initial = 'a'\nedge = [{ from = 'a', to = 'b' }]")
    statements = visit(workshop.page(command)).locator("#statements")
    expect(statements).to_contain_text(warning)
    assert words(statements.inner_text()) == words(workshop.terminal.split("\n\n")[-1])


def test_skipped_queries_are_listed(visit, workshop):
    workshop.write("m.xta", "process P() { state a; init a; }\nsystem P;")
    workshop.write("m.q", "E<> P.a\nE<> P.gone\n")
    overview = visit(workshop.page("generate m.xta -c queries")).locator("#overview-panel")
    expect(overview).to_contain_text("skipped in queries")
    expect(overview).to_contain_text("E<> P.gone")


def test_random_walks_are_not_said_to_add_no_coverage(visit, workshop):
    workshop.run("generate", "efsm/vault.toml", "--random", "--failure-rate", "0.2", "-o", "walks.jsonl")
    page = visit(workshop.page("measure efsm/vault.toml walks.jsonl"))
    expect(page.locator("#statements")).to_contain_text("random walks passed, which supports")
    tab(page, "Tests")
    expect(rows(page, "tests")).to_have_count(14)
    assert "no coverage" not in page.locator("main").text_content()


@pytest.mark.parametrize("view", VIEWS)
def test_a_phone_needs_no_sideways_scrolling(visit, drinks, view):
    page = visit(f"{drinks}#{view}", width=390, height=800)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    # A column that is too narrow breaks its words into many short lines.
    cramped = """() => [...document.querySelectorAll("main :is(dd, td, p, li, h2, .text)")].filter((element) => {
        const { width, height } = element.getBoundingClientRect();
        return width < 90 && height > 45;
    }).map((element) => element.textContent)"""
    assert page.evaluate(cramped) == []


def test_on_a_phone_a_choice_brings_its_details_into_view(visit, automaton):
    page = visit(automaton + "#tab=items", width=390, height=800, has_touch=True)
    rows(page, "items").nth(3).tap()
    expect(page.locator("#details h2")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_page_follows_a_dark_scheme(visit, drinks):
    grounds = [visit(drinks, color_scheme=scheme).locator("#drawing") for scheme in ["light", "dark"]]
    expect(grounds[0]).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(grounds[1]).to_have_css("background-color", "rgb(18, 24, 31)")


def test_users_text_stays_text(visit, workshop):
    markup = """</script></template><!--<script><img src=x onerror=alert(1)>"'&amp;"""
    vertices = [{"id": "a", "name": f"v{markup}"}]
    edges = [{"name": f"e{number}{markup}", "sourceVertexId": "a", "targetVertexId": "a"} for number in [1, 2]]
    model = {"name": markup, "startElementId": "a", "vertices": vertices, "edges": edges}
    workshop.write("<img>.json", json.dumps({"models": [model]}))
    events = [
        {"input": f"v{markup}", "port": "p"},
        {"input": f"e1{markup}", "port": markup},
        {"output": markup, "port": markup},
    ]
    workshop.write("log.jsonl", "\n".join(json.dumps({"test": markup, **event}) for event in events))
    url = workshop.page("measure <img>.json log.jsonl")

    for view, part in [
        ({}, "#overview-panel"),
        ({"edge": f"e2{markup}", "scope": "near"}, "#picture"),
        ({"find": markup}, "#picture title >> nth=0"),
        ({"tab": "items", "filter": markup}, "#items"),
        ({"item": f"edge(e2{markup})"}, "#offer"),
        ({"tab": "tests"}, "#tests"),
        ({"test": markup}, "#sequence"),
    ]:
        page = visit(f"{url}#{urlencode(view)}")
        expect(page.locator(part)).to_contain_text(markup[:40])
        expect(page.locator("img")).to_have_count(0)
        expect(page.locator("script")).to_have_count(2)
    tab(page, "Source")
    expect(page.locator("#source")).to_contain_text("</script></template><!--<script><img src=x")
    expect(page.locator("h1")).to_have_text("<img>.json")


def test_long_lists_have_elements_only_for_what_is_in_view(visit, workshop):
    workshop.write(
        "m.toml",
        "variables.n = '0..99999'\ninputs.up = {}\nedge = [{ name = 'up', input = 'up', guard = 'n < 99999', update = 'n++' }]",
    )
    workshop.write("log.jsonl", '{"input":"up"}\n' * 30_000)
    page = visit(workshop.page("measure m.toml log.jsonl -c states --time-limit 120") + "#tab=items")
    expect(page.locator("#shown")).to_have_text("100,000 of 100,000 items")
    type_into(page, "#filter", "n=29999")
    rows(page, "items").first.click()
    page.locator("#details").get_by_role("link", name="log.jsonl").click()
    expect(page.locator("#details h2")).to_have_text("step 29,999 of 30,000 in log.jsonl")
    expect(page.locator("#state")).to_contain_text("29999 was 29998")
    assert page.locator("*").count() < 1_500


def test_a_test_whose_steps_have_no_room_is_still_linked_to_its_edges(visit, workshop):
    workshop.write(
        "m.toml", "inputs = { a = {}, b = {} }\nedge = [{ name = 'a', input = 'a' }, { name = 'b', input = 'b' }]"
    )
    workshop.write("log.jsonl", '{"input":"a"}\n' * 100_000 + '{"input":"b"}')
    page = visit(workshop.page("measure m.toml log.jsonl") + "#edge=b")
    page.locator("#details").get_by_role("link", name="log.jsonl").click()
    expect(page.locator("#steps-tools")).to_contain_text("room for only the first 100,000 events")


def test_a_merged_result_has_all_but_the_steps(visit, workshop):
    workshop.write(
        "r.json",
        workshop.run("measure", "efsm/drinks.toml", "models/drinks.jsonl", "-c", "edges", "-c", "actions", "--json"),
    )
    page = visit(workshop.page("merge r.json") + "#criterion=actions")
    expect(shape(page, "run_out")).to_have_class(has_class("uncovered"))
    page.locator("#details").get_by_role("link", name="output(sold_out)").click()
    expect(page.locator("#offer li")).to_have_count(4)
    page.get_by_role("link", name="cheap").click()
    expect(page.locator("#story")).to_contain_text("the last events")


def test_a_result_of_the_first_version_opens_with_or_without_its_model(visit, workshop):
    for has_model in [True, False]:
        page = visit(workshop.page("merge results-0.1.0/tea.json") + "#tab=items")
        expect(item_names(page)).to_have_count(7)
        rows(page, "items").last.click()
        page.locator("#details").get_by_role("link", name="tea", exact=True).click()
        expect(page.locator("#details h2")).to_have_text("test tea")
        expect(page.locator("#picture .location")).to_have_count(4 if has_model else 0)
        (workshop.folder / "efsm/drinks.toml").unlink(missing_ok=True)


def test_without_scripts_the_page_has_the_summary(visit, drinks):
    expect(visit(drinks, java_script_enabled=False).locator("#summary")).to_contain_text("uncovered in edges:")


def test_the_page_of_a_monitor_follows_it_and_keeps_the_view(visit, workshop):
    path = workshop.folder / "live.html"
    command = [workshop.binary, "monitor", "efsm/drinks.toml", "--html", path]
    with subprocess.Popen(
        command, cwd=workshop.folder, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as monitor:
        while not path.exists():
            assert monitor.poll() is None
            time.sleep(0.05)
        page = visit(path.as_uri() + "#tab=items", is_paused=True)
        type_into(page, "#filter", "short")
        page.clock.resume()
        expect(rows(page, "items")).to_contain_text("uncovered", timeout=30_000)

        print('{"test":"t","input":"money","args":{"amount":1},"output":"more_money"}', file=monitor.stdin, flush=True)
        expect(page.locator("#headline")).to_contain_text("1 still open", timeout=30_000)
        expect(rows(page, "items")).to_have_text(["✓edge(short)1 test"])
        expect(page.locator("#filter")).to_be_focused()
    expect(page.locator("#headline")).to_have_text("1 passed", timeout=30_000)
