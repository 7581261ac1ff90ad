// The view: all that the reader has chosen. It lives in the URL's fragment, by name, so that a link outlives a new
// report. Controls only ever change the view, and everything on the page is drawn from it.

/**
 * @typedef {object} View
 * @property {string} [criterion]
 * @property {string} [tab]
 * @property {string} [part] The process, or the GraphWalker model, to which items and colours are narrowed.
 * @property {string} [filter]
 * @property {string} [hide] Statuses, with commas between them.
 * @property {string} [tests] The filter of the tests.
 * @property {string} [find]
 * @property {string} [scope] `whole` or `near`.
 * @property {string} [enlarged]
 * @property {string} [edge] The choice is one of this and the next three.
 * @property {string} [location]
 * @property {string} [item]
 * @property {string} [line]
 * @property {string} [file]
 * @property {string} [test] What is stepped through is one of this and the next two.
 * @property {string} [shrunk]
 * @property {string} [offer] The name of a missed item.
 * @property {string} [of] That item's criterion.
 * @property {string} [step]
 * @property {string} [as] `list` or `sequence`.
 */
/**
 * The view, with its names looked up. A name that this report lacks gives -1 or `null`.
 * @typedef {object} Scene
 * @property {View} view
 * @property {Criterion} criterion
 * @property {string} tab
 * @property {number} part
 * @property {number} element
 * @property {number} item
 * @property {number} file
 * @property {number} line 0 if none is chosen.
 * @property {Walk | null} walk
 * @property {number} step
 * @property {number[]} elements Those that the choice, or else the step, is about.
 * @property {Place | null} place
 */

const NO_CHOICE = { edge: "", location: "", item: "", line: "" };
const NO_WALK = { test: "", shrunk: "", offer: "", of: "", step: "", as: "" };
/** A browser ignores a page that changes its URL more often, as holding down an arrow key would. */
const LEAST_MS_BETWEEN_URLS = 120;

/** @type {View} */
let view = {};
let urlTimer = 0;

/** @param {View} own */
function fragmentOf(own) {
  return `#${new URLSearchParams(Object.entries(own).filter(([, value]) => value))}`;
}

function readUrl() {
  clearTimeout(urlTimer);
  urlTimer = 0;
  view = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  render();
}

function writeUrl() {
  clearTimeout(urlTimer);
  urlTimer = 0;
  history.replaceState(history.state, "", fragmentOf(view));
}

/**
 * Changes the view, so that Back undoes it.
 * @param {View} change
 */
function go(change) {
  if (urlTimer) writeUrl();
  const before = fragmentOf(view);
  view = { ...view, ...change };
  if (fragmentOf(view) !== before) history.pushState(null, "", fragmentOf(view));
  render();
}

/**
 * Changes the view in place, for each letter of a filter or each press of an arrow key.
 * @param {View} change
 */
function adjust(change) {
  view = { ...view, ...change };
  urlTimer ||= setTimeout(writeUrl, LEAST_MS_BETWEEN_URLS);
  render();
}

/** @type {(change: View, ...children: Children) => HTMLElement} */
function link(change, ...children) {
  /** @param {MouseEvent} event */
  function click(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(change);
    revealDetails();
  }
  return html("a", { href: fragmentOf({ ...view, ...change }), click }, children);
}

/** @type {(element: number) => View} */
const toElement = (element) => ({ ...NO_CHOICE, [kindOf(element)]: ELEMENTS[element].name });

/** @type {(item: number) => View} */
const toItem = (item) => ({ ...NO_CHOICE, criterion: criterionOf(item).name, item: ITEMS.names[item] });

/** @type {(file: number, line: number) => View} */
const toLine = (file, line) => ({ ...NO_CHOICE, file: file ? MODEL.files[file].name : "", line: String(line) });

/** @type {(step: number) => View} */
const toStep = (step) => ({ ...NO_CHOICE, tab: "steps", step: String(step) });

/** @type {(test: number, step?: number) => View} */
const toTest = (test, step) => ({ ...NO_CHOICE, ...NO_WALK, tab: "steps", test: TESTS[test].name, step: String(step ?? "") });

/** @type {(criterion: Criterion, name: string | undefined) => number} */
const itemNamed = ({ first, count }, name) => {
  const item = name ? ITEMS.names.indexOf(name, first) : -1;
  return item < first + count ? item : -1;
};

/** @type {Criterion} */
const NO_CRITERION = { name: "", description: "", first: 0, count: 0, feasible: 0 };

/** @returns {Scene} */
function currentScene() {
  const criterion = DATA.criteria.find(({ name }) => name === view.criterion) ?? DATA.criteria[0] ?? NO_CRITERION;
  const element = view.edge || view.location ? ELEMENTS.findIndex(({ name }, own) => name === view[kindOf(own)]) : -1;
  const item = itemNamed(criterion, view.item);
  const walk = currentWalk();
  const wantedTab = view.tab ?? (walk ? "steps" : "");
  const tab = TABS.find((own) => own === wantedTab && (own !== "steps" || walk)) ?? TABS[0];
  const lastStep = (walk?.trace?.steps.length ?? 1) - 1;
  const step = clamped(Math.trunc(Number(view.step || (walk?.story ? failingStep(walk) : 0))) || 0, 0, lastStep);

  const namedFile = Math.max(0, MODEL.files.findIndex(({ name }) => name === view.file));
  const line = clamped(Math.trunc(Number(view.line)) || 0, 0, linesOf(namedFile).length);
  const ofStep = tab === "steps" && walk?.trace ? edgesOfStep(walk.trace, step) : [];
  const elements = element >= 0 ? [element] : item >= 0 ? elementsOf(item) : line ? elementsOnLine(criterion, namedFile, line) : ofStep;
  /** @type {Place | null} */
  const place = line ? [namedFile, line, line] : item >= 0 ? placeOf(item) : (ELEMENTS[elements[0]]?.place ?? null);
  const part = view.part ? MODEL.parts.findIndex(({ name }) => name === view.part) : -1;
  return { view, criterion, tab, part, element, item, file: place?.[0] ?? namedFile, line, walk, step, elements, place };
}

/** @param {Scene} scene */
const hasChoice = ({ element, item, line }) => element >= 0 || item >= 0 || line > 0;

/**
 * The items of the scene's criterion that go with its choice, or else with its step.
 * @param {Scene} scene
 */
function relatedItems({ criterion, element, item, file, line, walk, step }) {
  if (item >= 0) return [item];
  if (element >= 0) return itemsOf(criterion).filter((own) => elementsOf(own).includes(element));
  if (line) return itemsOnLine(criterion, file, line);
  return walk ? itemsOfStep(walk, step).filter((own) => criterionOf(own) === criterion) : [];
}

/**
 * The tests that go with the scene's choice, each with a function that finds the step at which it gets there.
 * @param {Scene} scene
 * @returns {Map<number, () => number | undefined>}
 */
function relatedTests(scene) {
  const { element, item, line } = scene;
  const items = item >= 0 || element >= 0 || line ? relatedItems(scene).filter((own) => ITEMS.testCounts[own]) : [];
  const tests = new Map();
  for (const test of element >= 0 || items.length ? TESTS.keys() : []) {
    const trace = element >= 0 ? traceOf(test) : null;
    const step = trace ? firstVisits(trace).get(element) : undefined;
    if (step !== undefined) tests.set(test, () => step);
    // Where the page lacks some of a test's steps, the test's items still tell where it has been.
    if (step !== undefined || (trace && trace.events.length >= TESTS[test].events)) continue;
    const gains = gainsOf(test);
    const covered = items.find((own) => gains.has(own));
    if (covered !== undefined) tests.set(test, () => stepAfter(test, gains.get(covered) ?? -1));
  }
  return tests;
}
