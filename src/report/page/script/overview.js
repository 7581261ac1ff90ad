// The overview: the terminal's statements, the failures, the plot, and the figures of criteria and processes.

/** @type {(title: string, ...children: Children) => HTMLElement} */
const section = (title, ...children) => html("section", {}, html("h3", {}, title), children);

/** @type {(covered: number, feasible: number) => string} */
const percent = (covered, feasible) => `${Math.floor((100 * covered) / feasible)}%`;

function statementList() {
  const statement = (/** @type {Statement} */ { topic, phrases }) => [
    html("dt", {}, topic),
    html("dd", {}, phrases.map(([tone, text]) => html(`span.${tone}`, {}, text))),
  ];
  return html("dl.facts", { id: "statements" }, DATA.statements.map(statement));
}

/** @param {number[]} tests Those with one cause, the clearest first. */
function cause([test, ...others]) {
  const story = /** @type {Story} */ (TESTS[test].story);
  const names = others.slice(0, 8).map((other, position) => [position ? ", " : "", link(toTest(other), TESTS[other].name)]);
  return html(
    `div.card.${verdictOf(test)}`,
    {},
    html("p", {}, chip(verdictOf(test)), " ", link(toTest(test), html("b", {}, TESTS[test].name)), ": ", TEXTS[story.reason]),
    diagnosis({ ...story, diagnosis: story.diagnosis.slice(0, 1) }),
    story.diagnosis.length > 1 && html("p", {}, link(toTest(test), "Other faults would explain it too")),
    others.length > 0 && html("p.note", {}, "the same cause fails ", names, others.length > 8 && ` and ${grouped(others.length - 8)} more`),
  );
}

/** @param {Story} story */
function diagnosis(story) {
  const line = (/** @type {[TextId, TextId]} */ [text, source]) => {
    const [place, suffix] = [placeNamed(TEXTS[source]), ` (${TEXTS[source]})`];
    if (!place || !TEXTS[text].endsWith(suffix)) return html("li", {}, withCode(TEXTS[text]));
    const where = link({ ...toLine(place[0], place[1]), tab: "source" }, TEXTS[source]);
    return html("li", {}, withCode(TEXTS[text].slice(0, -suffix.length)), " (", where, ")");
  };
  return story.diagnosis.length > 0 && html("ul.plain.diagnosis", {}, story.diagnosis.map(line));
}

/**
 * A sentence of the terminal, with what it has between backticks set as code.
 * @param {string} sentence
 */
const withCode = (sentence) => sentence.split(/`([^`]*)`/).map((piece, position) => (position % 2 ? html("code", {}, piece) : piece));

/** @param {Scene} scene */
function criteriaTable({ criterion: chosen }) {
  const counts = DATA.criteria.map(({ first, count }) => {
    const own = STATUSES.map(() => 0);
    for (let item = first; item < first + count; item++) own[ITEMS.statuses[item]]++;
    return own;
  });
  const columns = STATUSES.filter((status, position) => status !== "possible" || counts.some((own) => own[position]));
  const row = (/** @type {Criterion} */ criterion, /** @type {number} */ position) => {
    const toItems = { ...NO_CHOICE, criterion: criterion.name, tab: "items", filter: "", part: "" };
    const cell = (/** @type {string} */ status) => {
      const [count, hide] = [counts[position][STATUSES.indexOf(status)], STATUSES.filter((other) => other !== status).join()];
      return html("td", {}, count ? link({ ...toItems, hide }, grouped(count)) : html("span.note", {}, "0"));
    };
    return html("tr", { "aria-current": criterion === chosen }, html("th", {}, link({ ...toItems, hide: "" }, criterion.name)), columns.map(cell));
  };
  const head = html("tr", {}, html("th"), columns.map((status) => html("th", {}, status)));
  return html("div.wide", {}, html("table", { id: "counts" }, html("thead", {}, head), html("tbody", {}, DATA.criteria.map(row))));
}

/** @param {Scene} scene */
function partFigures({ criterion }) {
  const parts = range(0, MODEL.parts.length).filter((part) => MODEL.parts[part].sheet !== null);
  const figures = figuresOf(criterion);
  if (parts.length < 2 || !figures.some(({ feasible }) => feasible)) return null;
  const figure = (/** @type {number} */ part) => {
    const [{ name }, { covered, feasible }] = [MODEL.parts[part], figures[part]];
    const isKnown = feasible > 0 && criterion.feasible !== null;
    const shares = isKnown && [html("span.covered", { style: `flex: ${covered}` }), html("span.uncovered", { style: `flex: ${feasible - covered}` })];
    return html(
      "div.part",
      {},
      name ? link({ part: name, tab: "items" }, name) : html("span", {}, "the top level"),
      html("span.note", {}, feasible ? `${grouped(covered)} of ${grouped(feasible)}` : "no items"),
      html("span.bar", {}, shares),
      html("b", {}, isKnown ? percent(covered, feasible) : ""),
    );
  };
  return html("div", { id: "parts" }, foldedList(parts, figure, 30));
}

const hasOverviewChanged = changeDetector();

/** @param {Scene} scene */
function showOverview(scene) {
  const { criterion } = scene;
  if (!hasOverviewChanged(criterion)) return;
  const [growth, parts] = [plot(criterion), partFigures(scene)];
  const entry = (/** @type {[string, string]} */ [name, note]) => [html("code", {}, name), " ", html("span.note", {}, note)];
  fill(
    byId("overview-panel"),
    statementList(),
    DATA.causes.length > 0 && section("Tests that did not pass", foldedList(DATA.causes, cause, 5)),
    DATA.criteria.length > 0 && section("Items", criteriaTable(scene)),
    growth && section(`How the tests cover ${criterion.name}`, growth),
    parts && section(`${criterion.name} by ${PART_NOUN}`, parts),
    DATA.listings.map(({ heading, entries }) => section(heading, foldedList(entries, entry))),
  );
}
