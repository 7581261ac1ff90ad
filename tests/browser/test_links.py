"""Choosing an element, an item or a line shows the others, and the URL holds the view."""

import json
import re

import pytest
from helpers import has_class, item_names, rows, shape, tab, type_into
from playwright.sync_api import expect


def test_an_edge_shows_its_code_items_tests_and_source(visit, drinks):
    page = visit(drinks)
    shape(page, "pay").click()
    details = page.locator("#details")
    expect(details.locator("dd")).to_have_text(
        ["idle → counting", "money(amount)", "credit + amount <= 5", "credit += amount;"]
    )
    for name in ["edge(pay)", "t1", "t10", "cheap", "efsm/drinks.toml:25"]:
        expect(details.get_by_role("link", name=name, exact=True)).to_be_visible()

    shape(page, "short").click()
    tab(page, "Items")
    expect(page.locator("#items [data-related] code")).to_have_text(["edge(short)"])
    tab(page, "Tests")
    expect(page.locator("#tests [data-related] b")).to_have_text(["t1"])
    tab(page, "Source")
    expect(page.locator("#source [data-related] .number")).to_have_text(["33", "34", "35", "36", "37"])
    expect(page.locator("#source [data-related]").first).to_be_in_viewport()


def test_a_long_guard_is_shown_whole(visit, workshop):
    guard = " && ".join(f"counter != {number}" for number in range(1, 41))
    workshop.write("m.toml", f"variables.counter = '0..50'\nedge = [{{ name = 'long', guard = '{guard}' }}]")
    page = visit(workshop.page("generate m.toml") + "#edge=long")
    expect(page.locator("#details dd").last).to_have_text(guard)


def test_the_arrow_keys_choose_items_and_lines(visit, drinks):
    page = visit(drinks + "#tab=items")
    page.locator("#items").press("ArrowDown")
    expect(shape(page, "run_out")).to_have_class(has_class("chosen"))
    page.keyboard.press("ArrowDown")
    expect(page.locator("#details")).to_contain_text("No test can cover it: by exhaustive search.")

    tab(page, "Source")
    page.get_by_role("button", name="Next missed line").click()
    expect(page.locator("#details h2")).to_have_text("line efsm/drinks.toml:62")
    expect(shape(page, "run_out")).to_have_class(has_class("chosen"))
    for _ in range(3):
        page.locator("#source").press("ArrowUp")
    expect(shape(page, "serve")).to_have_class(has_class("chosen"))
    expect(page.locator("#details").get_by_role("link", name="t10")).to_be_visible()


def test_the_source_has_its_coverage_and_each_missed_fault_as_a_diff(visit, drinks):
    page = visit(drinks + "#tab=source&line=62")
    expect(page.locator("#source .line.uncovered .number")).to_have_text(["62", "63", "64", "65"])

    page = visit(drinks + "#tab=source&criterion=faults&line=29")
    fault = page.locator("#source .fault", has_text="credit + amount <= 54")
    expect(fault.locator("del")).to_have_text("5")
    expect(fault.locator("ins")).to_have_text("4")
    fault.click()
    expect(page.locator("#details h2")).to_have_text("item pay: credit + amount <= 5 becomes credit + amount <= 4")


@pytest.mark.parametrize(
    ("criterion", "item"),
    [("edges", "edge(run_out)"), ("faults", "pay: credit + amount <= 5 becomes credit + amount <= 4")],
)
def test_a_missed_item_offers_a_test_that_covers_it(visit, drinks, workshop, criterion, item):
    page = visit(f"{drinks}#tab=items&criterion={criterion}")
    item_names(page).get_by_text(item, exact=True).click()
    page.get_by_text("As lines of a suite").click()
    earlier_test = '{"test":"t1","input":"money","args":{"amount":1},"output":"more_money"}\n'
    workshop.write("offer.jsonl", earlier_test + page.locator("#offer pre").text_content())
    result = json.loads(workshop.run("measure", "efsm/drinks.toml", "offer.jsonl", "-c", criterion, "--json"))
    assert [own["status"] for own in result["criteria"][0]["items"] if own["name"] == item] == ["covered"]
    assert [test["verdict"] for test in result["tests"]] == ["pass", "pass"]

    steps = page.locator("#offer li").count()
    assert criterion != "edges" or steps == 4
    page.get_by_role("link", name="Step through it").click()
    expect(rows(page, "steps")).to_have_count(steps + 1)


def test_back_and_forward_restore_the_controls_and_the_content(visit, drinks):
    page = visit(drinks)
    tab(page, "Items")
    page.get_by_role("radio", name="edges").press("ArrowRight")
    type_into(page, "#filter", "idle")
    shape(page, "idle").click()

    page.go_back()
    expect(page.locator("#picture .chosen")).to_have_count(0)
    expect(item_names(page)).to_have_text(["location(idle)"])
    page.go_back()
    expect(page.get_by_role("radio", name="edges")).to_be_checked()
    expect(page.locator("#filter")).to_have_value("")
    expect(item_names(page).first).to_have_text("edge(run_out)")
    page.go_forward()
    expect(page.get_by_role("radio", name="locations")).to_be_checked()
    expect(page.locator("#filter")).to_have_value("idle")


def test_back_from_another_page_restores_the_view(visit, drinks):
    page = visit(drinks + "#tab=items")
    page.get_by_role("radio", name="tags").check()
    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_role("radio", name="tags")).to_be_checked()
    expect(item_names(page)).to_have_text(["tag(REQ-serve)"])


def test_a_copied_url_gives_the_same_view(visit, drinks):
    page = visit(drinks + "#tab=tests")
    rows(page, "tests").filter(has_text="t10").click()
    page.keyboard.press("End")
    expect(page).to_have_url(re.compile("step=4"))
    assert visit(page.url).locator("main").inner_text() == page.locator("main").inner_text()


def test_a_url_that_names_nothing_here_gives_the_overview(visit, drinks):
    page = visit(
        drinks + "#criterion=gone&tab=steps&test=gone&step=-3&edge=%&item=x&line=NaN&part=__proto__&offer=x&file=y"
    )
    expect(page.locator("#statements")).to_be_visible()
    expect(page.locator("#details h2")).to_have_text("criterion edges")


def test_an_item_of_an_unnamed_edge_says_what_that_does(visit, automaton):
    expect(rows(visit(automaton + "#tab=items"), "items").first).to_contain_text("edge(s0->s1) in0? out0!")


def test_items_of_one_name_each_have_their_own_offer(visit, workshop):
    for edge in ["short", "run_out"]:
        rule = f'{{ from = "start", to = "done", when = "edge({edge})" }}'
        workshop.write(f"{edge}.toml", f'accepting = ["done"]\nrule = [{rule}]')
    workshop.write("log.jsonl", '{"test":"t","end":true}')
    url = workshop.page("measure efsm/drinks.toml log.jsonl -c short.toml -c run_out.toml")
    for edge in ["short", "run_out"]:
        page = visit(f"{url}#criterion={edge}&item=done")
        page.get_by_role("link", name="Step through it").click()
        expect(rows(page, "steps").last).to_contain_text(edge)


def test_an_offer_is_judged_with_the_tolerance_of_the_log(visit, workshop):
    edge = '{ name = "go", to = "b", input = "go", guard = "x > 1", output = "ok" }'
    workshop.write(
        "m.toml", f'initial = "a"\nvariables.x = "clock"\ninputs.go = {{}}\noutputs.ok = {{}}\nedge = [{edge}]'
    )
    workshop.write("log.jsonl", '{"test":"t","end":true}')
    for tolerance, heading in [("0", "The shortest test found"), ("0.5", "has a chance")]:
        url = workshop.page(f"measure m.toml log.jsonl -c faults --tolerance {tolerance}")
        expect(visit(url + "#item=go: x > 1 becomes x > 2").locator("#offer h3")).to_contain_text(heading)


def test_a_branch_marks_only_the_line_of_its_condition(visit, workshop):
    update = 'update = """\nif (n == 0)\n    n = 1;\nelse\n    n = 0;\n"""'
    workshop.write("m.toml", f'variables.n = "0..1"\ninputs.go = {{}}\n[[edge]]\ninput = "go"\n{update}')
    workshop.write("log.jsonl", '{"input":"go"}')
    page = visit(workshop.page("measure m.toml log.jsonl -c branches") + "#tab=source")
    expect(page.locator("#source .line.partial code")).to_have_text(["if (n == 0)"])


def test_a_merged_result_has_the_lines_of_the_file_that_the_page_shows(visit, workshop):
    workshop.write("result.json", workshop.run("measure", "efsm/drinks.toml", "models/drinks.jsonl", "--json"))
    workshop.write("efsm/drinks.toml", "\n" * 9 + (workshop.folder / "efsm/drinks.toml").read_text())
    page = visit(workshop.page("merge result.json") + "#item=edge(run_out)")
    expect(page.locator("#details .excerpt")).to_contain_text('name = "run_out"')
