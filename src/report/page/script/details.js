// The details of the choice. Whether that is an element, an item or a line, they link to each of the others.

/** @type {Record<string, string>} */
const MEANINGS = {
  possible: "Some of the runs that explain a test reach it, but not all.",
  uncovered: "A test could cover it, and none does.",
  infeasible: "No test can cover it",
  unknown: "No test covers it, and neither a way to it nor a proof against one was found.",
};

/** @type {Record<string, string>} */
const MEANINGS_FOR_FAULTS = {
  ...MEANINGS,
  possible: "A test has a chance to show this fault, but a system that has it may also pass.",
  uncovered: "A test could show this fault, and none does.",
};

/**
 * A missed fault is told by its diff, after the name of its edge or location.
 * @param {number} item
 */
function itemLink(item) {
  if (!ITEMS.diffs[item] || !isMissed(item)) return [mark(statusOf(item)), link(toItem(item), html("code", {}, ITEMS.names[item])), actionNote(item)];
  const owner = ELEMENTS[elementsOf(item)[0]];
  return [mark(statusOf(item)), owner && html("code.note", {}, `${owner.name}: `), link(toItem(item), diffOf(item))];
}

/** @type {(criterion: Criterion, element: number, text?: string) => Child} */
function elementLink(criterion, element, text = ELEMENTS[element].name) {
  const tone = toneOf(masksOf(criterion)[element]);
  return [tone && mark(tone), link(toElement(element), html("code", {}, text))];
}

/** @param {[string, Child][]} facts */
const factList = (facts) => html("dl.facts", {}, facts.map(([name, fact]) => [html("dt", {}, name), html("dd", {}, fact)]));

/** @type {(element: number) => [string, Child][]} */
const codeFacts = (element) => factsOf(element).map(([name, fact]) => [name, name === "urgency" ? fact : html("code", {}, fact)]);

/** @type {(kind: string, name: string, ...others: Children) => HTMLElement} */
const detailsHeading = (kind, name, ...others) => html("div.tools", {}, html("h2", {}, html("span.note", {}, `${kind} `), html("code", {}, name)), others);

const closer = () => [html("span.spring"), link(NO_CHOICE, "Close")];

/** @type {(scene: Scene, title?: string) => Child} */
function itemSection(scene, title = `Items of ${scene.criterion.name}`) {
  const items = relatedItems(scene);
  return section(title, items.length ? foldedList(items, itemLink) : html("p.note", {}, "None."));
}

/** @type {(scene: Scene, title: string, total?: number) => Child} */
function testSection(scene, title, total = 0) {
  const tests = [...relatedTests(scene)];
  const entry = (/** @type {[number, () => number | undefined]} */ [test, findStep]) => {
    const step = findStep();
    return [mark(verdictOf(test)), link(toTest(test, step), TESTS[test].name), step !== undefined && html("span.note", {}, ` at step ${grouped(step)}`)];
  };
  const unnamed = total > tests.length && html("p.note", {}, `and ${grouped(total - tests.length)} more, which the page does not name`);
  return section(title, tests.length ? foldedList(tests, entry) : html("p.note", {}, "None."), unnamed);
}

/** @param {Scene} scene */
function elementDetails(scene) {
  const { criterion, element } = scene;
  const { name, ends, place, hidden } = ELEMENTS[element];
  const [tone, instances] = [toneOf(masksOf(criterion)[element]), instancesOf(element)];
  const facts = codeFacts(element);
  if (ends) facts.unshift(["leads", [link(toElement(ends[0]), ELEMENTS[ends[0]].name), " → ", link(toElement(ends[1]), ELEMENTS[ends[1]].name)]]);
  if (hidden) facts.push(["hidden", "no item names it"]);

  const edgeList = (/** @type {string} */ title, /** @type {number[]} */ edges) => {
    return edges.length > 0 && section(title, foldedList(edges, (edge) => [elementLink(criterion, edge), labelNote(edge)]));
  };
  const instance = (/** @type {number} */ own) => elementLink(criterion, own, MODEL.parts[ELEMENTS[own].part].name);
  return [
    detailsHeading(kindOf(element), name, tone && chip(tone), closer()),
    html(
      "div.columns",
      {},
      facts.length > 0 && html("section", {}, factList(facts)),
      instances.length > 1 && section("In each instance", html("div.inline", {}, foldedList(instances, instance, 24))),
      itemSection(scene),
      testSection(scene, ends ? "Tests that take it" : "Tests that reach it"),
      !ends && [edgeList("Leaving", incidence()[element].leaving), edgeList("Entering", incidence()[element].entering)],
      excerpt(criterion, place),
    ),
  ];
}

/** @param {number} item */
function offerSection(item) {
  const offer = offerFor(item);
  if (!offer) {
    const remark = "The page has no test for it. `obscov generate --after` writes tests for all that a log has missed.";
    return !DATA.isPlanned && statusOf(item) === "uncovered" && section("A test for it", html("p.note", {}, withCode(remark)));
  }
  const trace = traceFrom(offer.trace);
  const toOffer = (/** @type {number} */ step) => ({ ...NO_WALK, ...toStep(step), offer: ITEMS.names[item], of: criterionOf(item).name });
  const step = (/** @type {number} */ own) => [link(toOffer(own), `${own}.`), " ", stepText(trace, own), timeOf(trace, own) && html("span.note", {}, ` at ${timeOf(trace, own)}`)];
  return html(
    "section",
    { id: "offer" },
    html("h3", {}, offer.covers.includes(item) ? "The shortest test found for it" : "A test that has a chance to show it"),
    foldedList(range(1, trace.steps.length - 1), step),
    html("p", {}, link(toOffer(0), "Step through it")),
    suiteLines(offer, item),
  );
}

/**
 * The test is named for its item, so that it does not continue the one that it is pasted after.
 * @type {(offer: Offer, item: number) => HTMLElement}
 */
function suiteLines(offer, item) {
  const name = JSON.stringify(`${criterionOf(item).name}: ${ITEMS.names[item]}`);
  const lines = html("pre", {}, LISTS[offer.lines].map((line) => `{"test":${name},${TEXTS[line].slice(1)}\n`).join(""));
  /** The text is selected too, for a browser that keeps a local file from the clipboard. */
  function click() {
    getSelection()?.selectAllChildren(lines);
    navigator.clipboard?.writeText(lines.textContent ?? "").then(() => fill(button, "Copied"), () => {});
  }
  const button = html("button", { click }, "Copy");
  return html("details", {}, html("summary", {}, "As lines of a suite"), lines, button);
}

/** @param {Scene} scene */
function itemDetails(scene) {
  const { criterion, item, elements, place } = scene;
  const [status, note] = [statusOf(item), TEXTS[ITEMS.notes[item]]];
  const meaning = status === "infeasible" ? `${MEANINGS[status]}: ${note}.` : [(ITEMS.diffs[item] ? MEANINGS_FOR_FAULTS : MEANINGS)[status], note && `${note[0].toUpperCase()}${note.slice(1)}.`].filter(Boolean).join(" ");
  const about = elements.length === 1 ? [elementLink(criterion, elements[0]), factList(codeFacts(elements[0]))] : foldedList(elements, (element) => elementLink(criterion, element));
  return [
    detailsHeading("item", ITEMS.names[item], chip(status), closer()),
    html(
      "div.columns",
      {},
      (meaning || ITEMS.diffs[item] > 0) && html("section.full", {}, ITEMS.diffs[item] > 0 && html("p", {}, diffOf(item)), meaning && html("p", {}, withCode(meaning))),
      offerSection(item),
      ITEMS.testCounts[item] > 0 && testSection(scene, status === "covered" ? "Tests that cover it" : "Tests that may cover it", ITEMS.testCounts[item]),
      elements.length > 0 && section("In the model", about),
      excerpt(criterion, place) ?? (ITEMS.sources[item] > 0 && section("Source", TEXTS[ITEMS.sources[item]])),
    ),
  ];
}

/** @param {Scene} scene */
function lineDetails(scene) {
  const { criterion, file, line, elements, place } = scene;
  const tone = toneOf(lineMasksOf(criterion)(file)[line]);
  return [
    detailsHeading("line", `${MODEL.files[file].name}:${line}`, tone && chip(tone), closer()),
    html(
      "div.columns",
      {},
      itemSection(scene),
      testSection(scene, relatedItems(scene).some((item) => statusOf(item) === "possible") ? "Tests that cover them, or may" : "Tests that cover them"),
      elements.length > 0 && section("In the model", foldedList(elements, (element) => elementLink(criterion, element))),
      excerpt(criterion, place),
    ),
  ];
}

/**
 * With nothing chosen, the details say what the criterion lacks.
 * @param {Scene} scene
 */
function criterionDetails({ criterion }) {
  const missed = itemsOf(criterion).filter(isMissed);
  const infeasible = itemsOf(criterion).filter((item) => statusOf(item) === "infeasible");
  const withProof = (/** @type {number} */ item) => [itemLink(item), html("span.note", {}, " ", withCode(TEXTS[ITEMS.notes[item]]))];
  const nothing = criterion.feasible ? "Nothing. All that can be covered is covered." : "It has no item that can be covered.";
  return [
    detailsHeading("criterion", criterion.name, html("span.note", {}, criterion.description)),
    html(
      "div.columns",
      {},
      section("What is missing", missed.length ? foldedList(missed, itemLink, 8) : html("p", {}, nothing)),
      infeasible.length > 0 && section("What no test can cover", foldedList(infeasible, withProof, 8)),
      html("p.note.full", {}, "Choose an edge, a location, an item or a line to see what goes with it, or a test to step through it."),
    ),
  ];
}

const haveDetailsChanged = changeDetector();

/** @param {Scene} scene */
function showDetails(scene) {
  const { criterion, element, item, file, line, tab, walk, step } = scene;
  const stepping = tab === "steps" && !hasChoice(scene) ? walk : null;
  if (!haveDetailsChanged(criterion, element, item, file, line, stepping?.title, stepping?.item, stepping && step)) return;

  const frame = byId("details");
  const focused = frame.contains(document.activeElement) ? document.activeElement : null;
  const details = element >= 0 ? elementDetails : item >= 0 ? itemDetails : line ? lineDetails : criterionDetails;
  fill(frame, stepping ? stepDetails(scene, stepping) : details(scene));
  frame.scrollTop = 0;
  // The link or button that was pressed is gone, and the keyboard must not be thrown back to the top of the page.
  if (focused) (document.getElementById(focused.id) ?? frame).focus({ preventScroll: true });
}

/** On a narrow screen the details may be far from the list in which the choice was made. */
function revealDetails() {
  const { top } = byId("details").getBoundingClientRect();
  if (top < 0 || top > innerHeight - 120) byId("drawing").scrollIntoView();
}
