// The page's data, as the Rust modules beside this folder write it, and what follows from it alone.
// Items, tests and elements are known by their numbers. An element is an edge or a location.

/** @typedef {number} TextId A position in `DATA.texts`. */
/** @typedef {number} ListId A position in `DATA.lists`. */
/** @typedef {{name: string, description: string, first: number, count: number, feasible: number | null}} Criterion */
/** @typedef {[file: number, first: number, last: number]} Place */
/** @typedef {{topic: string, phrases: [tone: string, text: string][]}} Statement */
/** @typedef {Record<StoryText, TextId> & {diagnosis: [line: TextId, source: TextId][]}} Story */
/** @typedef {"reason" | "place" | "events" | "model" | "repeat"} StoryText */
/** @typedef {{covers: number[], mayCover: number[], lines: ListId, trace: string}} Offer */
/** @typedef {[along: number, covered: number, test: number, events: number]} CurvePoint */
/**
 * @typedef {object} ModelElement
 * @property {string} name
 * @property {number} part
 * @property {[source: number, target: number]} [ends]
 * @property {TextId} label
 * @property {ListId} facts
 * @property {Place | null} place
 * @property {boolean} [hidden]
 * @property {boolean} [spare]
 */
/**
 * @typedef {object} Model
 * @property {ModelElement[]} elements
 * @property {number} edgeCount
 * @property {number[]} initial
 * @property {{name: string, sheet: number | null}[]} parts
 * @property {boolean} isGraphwalker
 * @property {boolean} isLarge
 * @property {{name: string, text: string | null}[]} files
 */
/**
 * @typedef {object} Test
 * @property {string} name
 * @property {TextId} verdict
 * @property {number} events
 * @property {string} items
 * @property {number} [steps]
 * @property {boolean} [redundant]
 * @property {Story} [story]
 * @property {string} [trace]
 * @property {string} [shrunk]
 */
/**
 * @typedef {object} Data
 * @property {boolean} isPlanned
 * @property {Statement[]} statements
 * @property {{heading: string, entries: [name: string, note: string][]}[]} listings
 * @property {Model | null} model
 * @property {Criterion[]} criteria
 * @property {{names: string[]} & Record<ItemColumn, number[]>} items
 * @property {Test[]} tests
 * @property {number[][]} causes
 * @property {Offer[]} offers
 * @property {{unit: string, ends: number[], points: CurvePoint[][]} | null} curves
 * @property {{names: string[], processes: number, initial: number[]}} slots
 * @property {string[]} texts
 * @property {number[][]} lists
 */
/** @typedef {"statuses" | "links" | "sources" | "places" | "notes" | "testCounts" | "diffs"} ItemColumn */

/** @type {Data} */
const DATA = JSON.parse(byId("data").textContent ?? "");
const { items: ITEMS, tests: TESTS, texts: TEXTS, lists: LISTS } = DATA;

/** @type {Model} */
const MODEL = DATA.model ?? { elements: [], edgeCount: 0, initial: [], parts: [], isGraphwalker: false, isLarge: false, files: [] };
const ELEMENTS = MODEL.elements;
const PART_NOUN = MODEL.isGraphwalker ? "model" : "process";
const PARTS_NOUN = MODEL.isGraphwalker ? "models" : "processes";

const STATUSES = ["covered", "possible", "uncovered", "infeasible", "unknown"];
/** What needs attention comes first. */
const BY_URGENCY = ["uncovered", "possible", "unknown", "infeasible", "covered"];

/**
 * Each status and verdict has a mark, so that none is told by its colour alone.
 * @type {Record<string, string>}
 */
const MARKS = {
  covered: "✓", possible: "◐", partial: "◐", uncovered: "✗", infeasible: "∅", unknown: "?",
  pass: "✓", "weak-pass": "◐", fail: "✗", inconclusive: "?", stale: "?", planned: "○", open: "…",
};

/** @param {string} status */
const mark = (status) => html(`span.mark.${status}`, { role: "img", "aria-label": status, title: status }, MARKS[status]);

/** @param {string} status */
const chip = (status) => html(`span.badge.${status}`, {}, `${MARKS[status]} ${status === "partial" ? "partly covered" : status}`);

/** @param {number} item */
const statusOf = (item) => STATUSES[ITEMS.statuses[item]];

/** @param {number} item */
const isMissed = (item) => statusOf(item) !== "covered" && statusOf(item) !== "infeasible";

/** @param {number} item */
const elementsOf = (item) => LISTS[ITEMS.links[item]];

/** @param {number} item */
const criterionOf = (item) => /** @type {Criterion} */ (DATA.criteria.find(({ first, count }) => item < first + count));

/** @param {number} element */
const kindOf = (element) => (element < MODEL.edgeCount ? "edge" : "location");

/** @param {number} test */
const verdictOf = (test) => TEXTS[TESTS[test].verdict];

/** @type {(element: number) => [name: string, fact: string][]} */
function factsOf(element) {
  const texts = LISTS[ELEMENTS[element].facts].map((text) => TEXTS[text]);
  return range(0, texts.length / 2).map((pair) => [texts[2 * pair], texts[2 * pair + 1]]);
}

/**
 * One word for several items, whose statuses are the bits of `mask`. What is infeasible does not count against the rest.
 * @param {number} mask
 */
function toneOf(mask) {
  /** @param {string} status */
  const has = (status) => (mask & (1 << STATUSES.indexOf(status))) !== 0;
  if (has("possible") || (has("covered") && (has("uncovered") || has("unknown")))) return "partial";
  return ["covered", "uncovered", "unknown", "infeasible"].find(has) ?? "";
}

/** The criterion's items, with the urgent ones first. */
const itemsOf = remembered((/** @type {Criterion} */ { first, count }) => {
  const all = range(first, count);
  return BY_URGENCY.flatMap((status) => all.filter((item) => statusOf(item) === status));
});

/** For each element, the statuses of the criterion's items that are about it, as bits. */
const masksOf = remembered((/** @type {Criterion} */ { first, count }) => {
  const masks = new Uint8Array(ELEMENTS.length);
  for (let item = first; item < first + count; item++) {
    for (const element of elementsOf(item)) masks[element] |= 1 << ITEMS.statuses[item];
  }
  return masks;
});

/** For each part, how many of the criterion's items about it are covered, and how many could be. */
const figuresOf = remembered((/** @type {Criterion} */ { first, count }) => {
  const figures = MODEL.parts.map(() => ({ covered: 0, feasible: 0, lastItem: -1 }));
  for (let item = first; item < first + count; item++) {
    for (const element of statusOf(item) === "infeasible" ? [] : elementsOf(item)) {
      const figure = figures[ELEMENTS[element].part];
      if (figure.lastItem === item) continue;
      figure.lastItem = item;
      figure.feasible++;
      figure.covered += Number(statusOf(item) === "covered");
    }
  }
  return figures;
});

/**
 * The lines that an item is about: its own, or else all of its edge's or location's.
 * @param {number} item
 * @returns {Place | null}
 */
function placeOf(item) {
  const [file, line, isOwn] = LISTS[ITEMS.places[item]];
  const places = elementsOf(item).map((element) => ELEMENTS[element].place);
  if (file === undefined) return places.length === 1 ? places[0] : null;
  const whole = places.find((place) => place && place[0] === file && place[1] <= line && line <= place[2]);
  return whole && !isOwn ? whole : [file, line, line];
}

const linesOf = remembered((/** @type {number} */ file) => MODEL.files[file]?.text?.replace(/\n$/, "").split("\n") ?? []);

/** For each location, the edges that leave it and those that enter it. */
const incidence = remembered((/** @type {void} */ _) => {
  const edges = ELEMENTS.map(() => ({ leaving: /** @type {number[]} */ ([]), entering: /** @type {number[]} */ ([]) }));
  ELEMENTS.forEach(({ ends, spare }, edge) => {
    if (!ends || spare) return;
    edges[ends[0]].leaving.push(edge);
    edges[ends[1]].entering.push(edge);
  });
  return edges;
});

/** The items that a test covers, each with its number of events by then, or -1 if that is not known. */
const gainsOf = remembered((/** @type {number} */ test) => {
  const numbers = JSON.parse(TESTS[test].items);
  /** @type {Map<number, number>} */
  const gains = new Map();
  for (let at = 0; at < numbers.length; at += 2) gains.set(numbers[at], numbers[at + 1]);
  return gains;
});

/** @param {number} item */
const offerFor = (item) => DATA.offers.find(({ covers, mayCover }) => covers.includes(item) || mayCover.includes(item));

/**
 * The place that a text such as `model.toml:7` names, if the page has that file.
 * @param {string} source
 * @returns {Place | null}
 */
function placeNamed(source) {
  const [, name, line] = /^(.*):(\d+)$/s.exec(source) ?? [];
  const file = MODEL.files.findIndex((own) => own.name === name);
  return file < 0 ? null : [file, Number(line), Number(line)];
}
