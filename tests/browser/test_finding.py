"""The box that finds edges and locations, and the filters."""

from helpers import has_class, item_names, rows, shape, tab, type_into
from playwright.sync_api import expect


def test_the_find_box_takes_keys_and_lets_the_keyboard_go(visit, drinks):
    page = visit(drinks)
    page.keyboard.press("/")
    page.keyboard.type("serve")
    expect(page.locator("#find")).to_have_value("serve")
    page.keyboard.press("Tab")
    expect(page.locator("#find")).not_to_be_focused()


def test_matches_are_counted_and_singled_out_in_a_shared_label(visit, drinks):
    page = visit(drinks)
    type_into(page, "#find", "serve")
    for key, count, name in [
        ("Enter", "1 of 2", "serve"),
        ("Shift+Enter", "2 of 2", "serve_free"),
        ("End", "1 of 2", "serve"),
    ]:
        expect(page.locator("#found")).to_have_text(count)
        expect(page.locator("#picture .edge.chosen .name")).to_have_text([name])
        page.keyboard.press(key)
    expect(page.locator("#picture .found")).to_have_count(2)
    type_into(page, "#find", "nothing such")
    expect(page.locator("#found")).to_have_text("none found")


def test_an_exact_name_comes_first_and_an_items_name_finds_its_edge(visit, automaton):
    page = visit(automaton)
    for typed, heading in [("s5", "location s5"), ("edge(s56->s8)", "edge s56->s8"), ("s56->s8#2", "edge s56->s8#2")]:
        type_into(page, "#find", typed)
        expect(page.locator("#details h2")).to_have_text(heading)
        expect(shape(page, heading.split()[1])).to_have_class(has_class("chosen"))
        expect(shape(page, heading.split()[1])).to_be_in_viewport()


def test_an_edge_is_found_by_its_guard(visit, drinks):
    page = visit(drinks)
    type_into(page, "#find", "credit < price")
    expect(page.locator("#details h2")).to_have_text("edge short")


def test_the_filter_matches_whole_words_actions_and_tests(visit, drinks):
    page = visit(drinks + "#tab=items")
    for typed, edges in [
        ("t1", ["pay", "short"]),
        ("t10", ["pay", "enough", "order", "serve"]),
        ("serve_free", ["serve_free"]),
        ("sold_out", ["run_out"]),
        ("drink t10", ["serve"]),
        ("s*t", ["run_out", "short"]),
        ("enou", ["enough"]),
        ("drinks.toml", []),
        ("(", ["run_out", "serve_free", "pay", "short", "enough", "order", "serve"]),
    ]:
        type_into(page, "#filter", typed)
        expect(item_names(page)).to_have_text([f"edge({edge})" for edge in edges])


def test_the_filter_does_not_match_the_files_name(visit, workshop):
    page = visit(workshop.page("generate models/crossing-Gate.toml") + "#tab=items")
    type_into(page, "#filter", "Gate")
    expect(item_names(page)).to_have_text(["edge(Gate.free->taken)", "edge(Gate.taken->free)"])


def test_every_test_of_an_item_can_be_found(visit, workshop):
    lines = [
        f'{{"test":"t{number}","input":"money","args":{{"amount":1}},"output":"more_money"}}' for number in range(1, 62)
    ]
    workshop.write("many.jsonl", "\n".join(lines))
    page = visit(workshop.page("measure efsm/drinks.toml many.jsonl") + "#tab=items")
    type_into(page, "#filter", "t61")
    expect(item_names(page)).to_have_text(["edge(pay)", "edge(short)"])

    rows(page, "items").first.click()
    for more in ["49 more", "13 more"]:
        page.locator("#details").get_by_role("button", name=more).click()
    expect(page.locator("#details").get_by_role("link", name="t61")).to_be_visible()

    tab(page, "Tests")
    type_into(page, "#test-filter", "t6")
    expect(rows(page, "tests").locator("b")).to_have_text(["t6"])


def test_statuses_can_be_hidden(visit, drinks):
    page = visit(drinks + "#tab=items")
    page.locator("#status-covered").press("Space")
    expect(item_names(page)).to_have_text(["edge(run_out)", "edge(serve_free)"])
    expect(page.locator("#shown")).to_have_text("2 of 7 items")


def test_code_is_found_whatever_its_spaces_and_a_miss_chooses_nothing(visit, drinks):
    page = visit(drinks)
    type_into(page, "#find", "credit>=PRICE")
    expect(page.locator("#details h2")).to_have_text("edge enough")
    page.keyboard.type("S")
    expect(page.locator("#found")).to_have_text("none found")
    expect(page.locator("#details h2")).to_have_text("criterion edges")


def test_a_requirements_number_does_not_match_those_below_it(visit, workshop):
    workshop.write("m.toml", 'edge = [{ name = "a", tags = ["REQ-1"] }, { name = "b", tags = ["REQ-1.2"] }]')
    page = visit(workshop.page("generate m.toml") + "#tab=items&filter=REQ-1")
    expect(item_names(page)).to_have_text(["edge(a)"])
