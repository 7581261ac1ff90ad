"""Finding things on the page as its reader does."""

import re


def shape(page, name):
    """The edge or location in the drawing. That of a template has the name of its first instance."""
    return page.locator("#picture").get_by_role("button", name=re.compile(rf"^(edge|location) {re.escape(name)}(,|$)"))


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def rows(page, name):
    return page.locator(f"#{name} .row")


def item_names(page):
    return page.locator("#items .row .text > code:first-child")


def type_into(page, box, text):
    """Replaces a box's text, key by key."""
    page.locator(box).focus()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.press("Backspace")
    page.keyboard.type(text)


def has_class(name):
    return re.compile(rf"(^| ){name}( |$)")


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
