// The list of items and the list of tests.

/** @type {number[]} */
let shownItems = [];
/** @type {number[]} */
let shownTests = [];
/** @type {Map<number, () => number | undefined>} */
let testsOfChoice = new Map();

const itemRows = new Rows(
  byId("items"),
  (row) => (go(toItem(shownItems[row])), revealDetails()),
  (row) => adjust(toItem(shownItems[row])),
);
const testRows = new Rows(byId("tests"), (row) => {
  go(toTest(shownTests[row], testsOfChoice.get(shownTests[row])?.()));
  focusSteps();
});

/**
 * A fault as one line, with what it takes away and what it puts there.
 * @param {number} item
 */
function diffOf(item) {
  const [before, removed, added, after] = LISTS[ITEMS.diffs[item]].map((text) => TEXTS[text]);
  return html("code.diff", {}, before, removed && html("del", {}, removed), added && html("ins", {}, added), after);
}

/**
 * What an edge does, if it has no name of its own.
 * @param {number} edge
 */
function labelNote(edge) {
  const { name, label } = ELEMENTS[edge];
  return !name.endsWith(TEXTS[label]) && html("span.note", {}, ` ${TEXTS[label]}`);
}

/**
 * The same for an item that is about one edge, as `edge(s5->s5#7)` says little.
 * @param {number} item
 */
function actionNote(item) {
  const [element, other] = elementsOf(item);
  return other === undefined && ELEMENTS[element]?.ends && ITEMS.names[item].includes(ELEMENTS[element].name) && labelNote(element);
}

/**
 * What a row says beside an item's name.
 * @param {number} item
 */
function itemNote(item) {
  const count = ITEMS.testCounts[item];
  return count ? counted(count, "test") : statusOf(item);
}

/** @param {Scene} scene */
function showStatusSwitches({ view, criterion }) {
  const hidden = view.hide?.split(",").filter(Boolean) ?? [];
  const present = BY_URGENCY.filter((status) => itemsOf(criterion).some((item) => statusOf(item) === status));
  for (const status of BY_URGENCY) {
    const box = inputById(`status-${status}`);
    box.checked = !hidden.includes(status);
    /** @type {HTMLElement} */ (box.parentElement).hidden = !present.includes(status);
  }
  return hidden;
}

const haveItemsChanged = changeDetector();
const hasItemChoiceChanged = changeDetector();

/** @param {Scene} scene */
function showItems(scene) {
  const { view, criterion, part, item: chosen } = scene;
  const isNewList = haveItemsChanged(criterion, view.filter ?? "", view.hide ?? "", part);
  if (isNewList) {
    const hidden = showStatusSwitches(scene);
    const isInPart = (/** @type {number} */ item) => part < 0 || elementsOf(item).some((element) => ELEMENTS[element].part === part);
    const { kept, remark } = filtered(itemsOf(criterion), view.filter ?? "", itemMatcher);
    shownItems = kept.filter((item) => !hidden.includes(statusOf(item)) && isInPart(item));
    const narrowing = part >= 0 && [`, in ${MODEL.parts[part].name} (`, link({ part: "" }, "show all"), ")"];
    fill(byId("shown"), `${grouped(shownItems.length)} of ${counted(criterion.count, "item")}${remark}`, narrowing);
    itemRows.frame.scrollTop = 0;
  }

  const related = new Set(relatedItems(scene));
  const hasDiffs = ITEMS.diffs[criterion.first] > 0;
  const makeRow = (/** @type {number} */ row) => {
    const item = shownItems[row];
    const name = html("span.text", {}, html("code", {}, ITEMS.names[item]), hasDiffs ? diffOf(item) : actionNote(item));
    return html(hasDiffs ? "div.item.with-diff" : "div.item", selection(item === chosen, related.has(item)), mark(statusOf(item)), name, html("span.note", {}, itemNote(item)));
  };
  itemRows.cursor = chosen >= 0 ? shownItems.indexOf(chosen) : isNewList ? -1 : itemRows.cursor;
  itemRows.show(shownItems.length, makeRow, hasDiffs ? 44 : 26);
  if (hasItemChoiceChanged(chosen, scene.element, scene.line, scene.step, shownItems)) {
    itemRows.reveal(shownItems.findIndex((item) => related.has(item)));
  }
}

/** @param {number} test */
function lengthOf(test) {
  const { steps, events } = TESTS[test];
  if (!events && !TESTS[test].trace && verdictOf(test) === "planned") return "";
  return steps ? counted(steps, "step") : counted(events, "event");
}

const haveTestsChanged = changeDetector();
const hasTestChoiceChanged = changeDetector();

/** @param {Scene} scene */
function showTests(scene) {
  const { view, walk } = scene;
  if (haveTestsChanged(view.tests ?? "")) {
    const all = range(0, TESTS.length);
    const failuresFirst = [...all.filter((test) => TESTS[test].story), ...all.filter((test) => !TESTS[test].story)];
    const { kept, remark } = filtered(failuresFirst, view.tests ?? "", testMatcher);
    shownTests = kept;
    fill(byId("tests-shown"), `${grouped(kept.length)} of ${counted(TESTS.length, "test")}${remark}`);
    testRows.frame.scrollTop = 0;
  }
  testsOfChoice = relatedTests(scene);
  testRows.show(shownTests.length, (row) => {
    const test = shownTests[row];
    const { name, story, redundant } = TESTS[test];
    const remark = story ? `${verdictOf(test)}: ${TEXTS[story.reason]}` : redundant ? "adds no coverage" : "";
    const text = html("span.text", {}, html("b", {}, name), " ", html("span.note", {}, remark));
    return html("div.test", selection(test === walk?.test, testsOfChoice.has(test)), mark(verdictOf(test)), text, html("span.note", {}, lengthOf(test)));
  });
  if (hasTestChoiceChanged(scene.item, scene.element, scene.line, walk?.test)) {
    testRows.reveal(shownTests.findIndex((test) => (testsOfChoice.size ? testsOfChoice.has(test) : test === walk?.test)));
  }
}

function setUpLists() {
  const change = () => go({ hide: BY_URGENCY.filter((status) => !inputById(`status-${status}`).checked).join() });
  const statusSwitch = (/** @type {string} */ status) => {
    return html(`label.${status}`, {}, html("input", { type: "checkbox", id: `status-${status}`, autocomplete: "off", change }), `${MARKS[status]} ${status}`);
  };
  fill(byId("statuses"), BY_URGENCY.map(statusSwitch));
  byId("filter").addEventListener("input", () => adjust({ filter: inputById("filter").value }));
  byId("test-filter").addEventListener("input", () => adjust({ tests: inputById("test-filter").value }));
}
