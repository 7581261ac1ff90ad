"""Stepping through a test."""

import re

import pytest
from helpers import has_class, middle, rows, shape, tab
from playwright.sync_api import expect


def state(page):
    return page.locator("#state .slot > span")


def test_each_step_has_its_edge_and_its_variables(visit, drinks):
    page = visit(drinks + "#tab=tests")
    for key in ["End", "Enter"]:
        page.locator("#tests").press(key)
    expect(state(page)).to_have_text(["idle", "0", "tea"])
    expect(shape(page, "serve")).to_have_class(has_class("ahead"))

    for edge, values in [
        ("pay", ["counting was idle", "3 was 0", "tea"]),
        ("enough", ["choosing was counting", "3", "tea"]),
        ("order", ["brewing was choosing", "3", "coffee was tea"]),
        ("serve", ["idle was brewing", "1 was 3", "coffee"]),
    ]:
        page.keyboard.press("ArrowDown")
        expect(page.locator("#picture .edge.current .name")).to_have_text([edge])
        expect(state(page)).to_have_text(values)
        expect(page.locator("#details").get_by_role("link", name=f"edge({edge})")).to_be_visible()
    expect(page.locator("#picture .edge.walked .name")).to_have_text(["pay", "enough", "order", "serve"])

    page.get_by_role("button", name="previous step").press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator("#details h2")).to_have_text("step 2 of 4 in t10")


def test_a_failing_test_opens_at_its_failure_with_the_diagnosis(visit, drinks):
    page = visit(drinks)
    page.get_by_role("link", name="cheap").click()
    expect(page.locator("#steps [aria-selected=true] .blamed")).to_have_text("✗ prompt!")
    expect(shape(page, "counting")).to_have_class(has_class("stuck"))
    expect(state(page)).to_have_text(["counting", "1", "tea"])
    expect(page.locator("#story")).to_contain_text("enough needs `credit >= PRICE`, but credit=1")
    expect(page.locator("#story")).to_contain_text("as if credit -= PRICE were missing in serve")

    page.locator("#story").get_by_role("link", name="efsm/drinks.toml:57").first.click()
    expect(page.locator("#source [aria-selected=true]")).to_contain_text('update = "credit -= PRICE"')


def test_a_timed_log_has_its_times_and_clocks(visit, workshop):
    workshop.write(
        "log.jsonl", '{"input":"press","output":"light","time":1}\n{"input":"press","output":"light","time":2.5}'
    )
    page = visit(workshop.page("measure efsm/lamp.toml log.jsonl") + "#test=log.jsonl&step=2")
    expect(rows(page, "steps").last).to_have_text(re.compile("brighten.*at 2.5"))
    expect(state(page)).to_have_text(["bright was dim", "0"])


def test_a_step_with_no_action_names_its_edges_once(visit, workshop):
    workshop.write("log.jsonl", '{"edges":["Train(2).far->crossing","Gate.free->taken"]}')
    page = visit(workshop.page("measure models/crossing-Gate.toml log.jsonl") + "#test=log.jsonl")
    expect(page.locator("#steps .text").last).to_have_text("Train(2).far->crossing + Gate.free->taken")


def test_a_test_with_ports_is_a_sequence_diagram(visit, workshop):
    page = visit(workshop.page("measure models/register.toml models/clients.jsonl") + "#test=race")
    expect(page.locator("#sequence .rows-head b")).to_have_text(["alice", "system", "bob"])
    expect(page.locator("#sequence .event")).to_have_text(["read?", "write(3)?", "value(3)!", "ok!"])
    # Alice has read what Bob wrote, so the model takes his later call first.
    expect(page.locator("#sequence .row .number")).to_have_text(["2", "1", "2", "1"])
    alice, system, bob = (middle(name)[0] for name in page.locator("#sequence .rows-head b").all())
    read, write = (middle(arrow)[0] for arrow in page.locator("#sequence .call").all())
    assert alice < read < system < write < bob

    page.locator("#sequence").press("End")
    expect(state(page).last).to_have_text("3 was 0")
    page.get_by_role("link", name="As a list").click()
    expect(page.locator("#steps .event")).to_have_text(["write(3)?", "ok!", "read?", "value(3)!"])

    tab(page, "Tests")
    rows(page, "tests").filter(has_text="stale").click()
    expect(rows(page, "sequence").last.locator(".blamed")).to_have_text("✗ value(0)!")


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_run_has_its_shrunk_test(visit, workshop, jobs):
    workshop.write(
        "s.csv", "test,input,new\n" + "".join(f"t,{call}\n" for call in ["read,", "write,1", "write,4", "read,"])
    )
    answers = """*read*) echo '{"output":"value","args":{"held":0}}';; *write*) echo '{"output":"ok"}';;"""
    workshop.write("a.sh", f"""while read -r line; do case $line in {answers} esac; echo '{{"quiet":true}}'; done""")
    page = visit(workshop.page(f"run models/register.toml s.csv --jobs {jobs}", "--", "sh", "a.sh") + "#test=t")
    expect(page.locator("#steps .input")).to_have_count(4)
    page.get_by_role("link", name="Shrunk").click()
    expect(page.locator("#steps .input")).to_have_count(2)
    expect(page.locator("#story")).to_contain_text("--replay")


def test_the_plot_leads_to_the_step_that_gained(visit, drinks):
    page = visit(drinks)
    expect(page.locator("figure")).to_contain_text("83% after 6 of 12 events, in t10")
    for _ in range(3):
        page.locator(".plot").press("ArrowLeft")
    expect(page.locator("figure")).to_contain_text("33% after 2 of 12 events, in t1")
    page.keyboard.press("Enter")
    expect(page.locator("#details h2")).to_have_text("step 2 of 2 in t1")


def test_a_clock_is_followed_past_the_numbers_that_it_is_compared_with(visit, workshop):
    edges = [
        '{ to = "b", input = "go", guard = "y >= 2", update = "x = 0" }',
        '{ from = "b", to = "c", guard = "x >= 1", update = "x = 0" }',
        '{ from = "c", to = "d", guard = "x == 2 && y >= 3", output = "ok" }',
        '{ from = "d", input = "go", guard = "y > 1 && x > 1" }',
    ]
    declarations = 'initial = "a"\nvariables = { x = "clock", y = "clock" }\ninputs.go = {}\noutputs.ok = {}'
    workshop.write("m.toml", f"{declarations}\nedge = [{', '.join(edges)}]")
    workshop.write("log.jsonl", '{"input":"go","time":500}\n{"output":"ok","time":505}\n{"input":"go","time":600}')
    page = visit(workshop.page("measure m.toml log.jsonl") + "#test=log.jsonl&step=4")
    expect(state(page)).to_have_text(["d", "97 was 2", "600 was 505"])


def test_with_ports_no_item_is_credited_to_a_step_that_did_not_cover_it(visit, workshop):
    url = workshop.page("measure models/register.toml models/clients.jsonl")
    for step in [1, 2]:
        details = visit(f"{url}#test=race&step={step}").locator("#details")
        expect(details).to_contain_text("What happens")
        expect(details).not_to_contain_text("First covered here")


def test_the_tests_of_a_log_are_not_called_planned_in_the_suite_after_it(visit, workshop):
    page = visit(workshop.page("generate efsm/drinks.toml --after models/drinks.jsonl") + "#tab=tests&tests=planned")
    expect(rows(page, "tests")).to_have_count(1)
