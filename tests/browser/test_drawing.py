"""What the drawing shows, and how the pointer and the keyboard work on it."""

import pytest
from helpers import has_class, item_names, middle, shape, tab
from playwright.sync_api import expect

POINT_ON_THE_LINE = """line => {
    const { x, y } = line.getPointAtLength(line.getTotalLength() - 14).matrixTransform(line.getScreenCTM());
    return [x, y];
}"""


def test_a_click_on_a_line_chooses_its_edge(visit, drinks):
    page = visit(drinks)
    page.mouse.click(*page.locator(".arrow.uncovered .line").evaluate(POINT_ON_THE_LINE))
    expect(shape(page, "run_out")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".arrow.uncovered")).to_have_class(has_class("chosen"))


def test_a_drag_pans_and_chooses_nothing(visit, drinks):
    page = visit(drinks)
    for _ in range(3):
        page.get_by_role("button", name="Zoom in").click()
    x, y = middle(shape(page, "counting"))
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y, steps=4)
    page.mouse.up()
    assert middle(shape(page, "counting"))[0] == pytest.approx(x + 60, abs=2)
    expect(page.locator("#picture .chosen")).to_have_count(0)


def test_the_keyboard_reaches_the_drawing_moves_in_it_and_leaves_it(visit, drinks):
    page = visit(drinks)
    page.locator("#enlarge").press("Tab")
    expect(shape(page, "idle")).to_be_focused()
    for key in ["ArrowRight", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#picture .edge.chosen")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#details").get_by_role("link", name="Close")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#picture .chosen")).to_have_count(0)


@pytest.mark.parametrize(
    ("criterion", "name", "status"),
    [
        ("actions", "run_out", "uncovered"),
        ("actions", "pay", "covered"),
        ("tags", "serve", "covered"),
        ("values", "order", "covered"),
        ("values", "pay", "partial"),
        ("states", "brewing", "partial"),
    ],
)
def test_each_criterion_colours_the_drawing(visit, drinks, criterion, name, status):
    expect(shape(visit(f"{drinks}#criterion={criterion}"), name)).to_have_class(has_class(status))


def test_the_legend_promises_no_colour_that_the_drawing_lacks(visit, workshop):
    page = visit(workshop.page("generate uppaal/kettle.xml -c queries"))
    expect(page.locator("#legend")).to_contain_text("No item of queries is about an edge or a location")


def test_no_status_is_told_by_colour_alone(visit, drinks):
    page = visit(drinks + "#tab=items")
    for name, mark in [("pay", "✓"), ("run_out", "✗"), ("serve_free", "∅")]:
        expect(shape(page, name).locator(".mark")).to_have_text(mark)
    expect(page.locator("#items .mark")).to_have_text(list("✗∅✓✓✓✓✓"))
    expect(page.locator(".arrow.uncovered .line")).not_to_have_css("stroke-dasharray", "none")


def test_a_templates_instances_share_a_drawing_and_each_has_its_figure(visit, workshop):
    workshop.write("log.jsonl", '{"edges":["Train(2).far->crossing","Gate.free->taken"]}')
    page = visit(workshop.page("measure models/crossing-Gate.toml log.jsonl"))
    expect(page.locator("#picture .title")).to_have_text(["Train × 3", "Gate"])
    expect(page.locator("#parts .part")).to_have_text(
        ["Train(0)0 of 20%", "Train(1)0 of 30%", "Train(2)1 of 250%", "Gate1 of 250%"]
    )
    expect(shape(page, "Train(0).far->crossing")).to_have_class(has_class("partial"))

    page.locator("#parts").get_by_role("link", name="Train(2)").click()
    expect(shape(page, "Train(0).far->crossing")).to_have_class(has_class("covered"))
    expect(item_names(page)).to_have_count(3)
    shape(page, "Train(0).far->crossing").click()
    expect(page.locator("#details h2")).to_have_text("edge Train(2).far->crossing")
    expect(page.locator("#details .inline li")).to_have_text(["✗Train(0)", "✗Train(1)", "✓Train(2)"])


def test_graphwalkers_models_stand_apart_as_their_author_drew_them(visit, workshop):
    page = visit(workshop.page("generate models/shop.json"))
    expect(page.locator("#picture .title")).to_have_text(["Catalogue", "Checkout"])
    expect(page.locator("#picture .arrow")).to_have_count(6)
    home, book, cart = (middle(shape(page, f"Catalogue.v_{name}")) for name in ["Home", "Book", "Cart"])
    assert book[0] < cart[0] < home[0] and cart[1] < home[1] < book[1]
    expect(shape(page, "Catalogue.e_Add")).to_contain_text("items++")

    shape(page, "Catalogue.v_Cart").click()
    expect(shape(page, "Catalogue.v_Cart")).to_contain_text("⇄ Checkout")
    expect(page.locator("#details")).to_contain_text("Catalogue.v_Cart=>Checkout.v_Cart")


def test_a_large_graph_shows_the_neighbourhood_of_the_choice(visit, automaton):
    page = visit(automaton)
    expect(page.locator("#picture .edge")).to_have_count(20)
    shape(page, "s31").click()
    expect(shape(page, "s31->s32")).to_be_visible()

    tab(page, "Tests")
    for key in ["Home", "Enter"]:
        page.locator("#tests").press(key)
    for _ in range(5):
        page.keyboard.press("ArrowDown")
        expect(page.locator("#picture .edge.current")).to_be_in_viewport()
    page.get_by_role("button", name="Whole").click()
    expect(page.locator("#picture .edge")).to_have_count(720)
    expect(page.locator("#picture .edge.current")).to_be_in_viewport()
