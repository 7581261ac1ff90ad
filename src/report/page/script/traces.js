// Reading a test's trace: its events, and the steps and states of a run that explains them.

/** @typedef {{text: string, time: string, port: string, line: number, step: number}} TraceEvent */
/**
 * @typedef {object} Trace
 * @property {TraceEvent[]} events
 * @property {number[][]} steps See `Trace` in trace.rs.
 * @property {number[][]} eventsOfSteps
 * @property {number | null} blamed
 * @property {string[]} notes
 * @property {string[]} ports
 */
/**
 * What is stepped through: a test, its shrunk form, or the offer for a missed item.
 * @typedef {object} Walk
 * @property {string} title
 * @property {string} verdict
 * @property {Trace | null} trace
 * @property {number} test -1 for an offer.
 * @property {boolean} isShrunk
 * @property {Story} [story]
 * @property {Offer} [offer]
 * @property {number} [item] The one that the offer is for.
 */

/** @type {(json: string) => Trace} */
const traceFrom = remembered((json) => {
  /** @type {{events: number[][], steps: number[][], blamed: number | null, notes: TextId[]}} */
  const { events: packed, steps, blamed, notes } = JSON.parse(json);
  const events = packed.map(([text, time, port, line, step]) => ({ text: TEXTS[text], time: TEXTS[time], port: TEXTS[port], line, step }));
  const eventsOfSteps = steps.map(() => /** @type {number[]} */ ([]));
  events.forEach(({ step }, event) => eventsOfSteps[step].push(event));
  const ports = [...new Set(events.filter(({ text }) => /[?!]$/.test(text)).map(({ port }) => port))];
  return { events, steps, eventsOfSteps, blamed, notes: notes.map((note) => TEXTS[note]), ports };
});

/** @param {number} test */
const traceOf = (test) => (TESTS[test].trace ? traceFrom(TESTS[test].trace) : null);

/** @returns {Walk | null} */
function currentWalk() {
  const item = itemNamed(DATA.criteria.find(({ name }) => name === view.of) ?? NO_CRITERION, view.offer);
  const offer = item >= 0 && offerFor(item);
  if (offer) return { title: `A test for ${view.offer}`, verdict: "planned", trace: traceFrom(offer.trace), test: -1, isShrunk: false, offer, item };
  const test = view.test ? TESTS.findIndex(({ name }) => name === view.test) : -1;
  if (test < 0) return null;
  const { name, story, shrunk } = TESTS[test];
  const [verdict, isShrunk] = [verdictOf(test), Boolean(view.shrunk && shrunk)];
  return { title: isShrunk ? `${name}, shrunk` : name, verdict, trace: isShrunk && shrunk ? traceFrom(shrunk) : traceOf(test), test, isShrunk, story };
}

/**
 * The step at which a test that did not pass has ended.
 * @param {Walk} walk
 */
function failingStep({ trace }) {
  if (!trace) return 0;
  return trace.blamed === null ? trace.steps.length - 1 : trace.events[trace.blamed].step;
}

/** @type {(trace: Trace, step: number) => boolean} */
const isExplained = (trace, step) => trace.steps[step].length > 0;

/** @type {(trace: Trace, step: number) => number[]} */
const edgesOfStep = (trace, step) => LISTS[trace.steps[step][1] ?? 0];

/**
 * The slots after a step. After an event that has no step, they stay as they were.
 * @param {Trace} trace
 * @param {number} last
 */
function stateAfter(trace, last) {
  const state = [...DATA.slots.initial];
  for (const step of trace.steps.slice(0, last + 1)) {
    for (let at = 2; at < step.length; at += 2) state[step[at]] = step[at + 1];
  }
  return state;
}

/** For each element on a trace's path, the first step that takes or reaches it. */
const firstVisits = remembered((/** @type {Trace} */ trace) => {
  const visits = new Map(stateAfter(trace, 0).slice(0, DATA.slots.processes).map((location) => [location, 0]));
  for (const step of trace.steps.keys()) {
    for (const edge of edgesOfStep(trace, step)) {
      for (const element of visits.has(edge) ? [] : [edge, ELEMENTS[edge].ends?.[1] ?? edge]) {
        if (!visits.has(element)) visits.set(element, step);
      }
    }
  }
  return visits;
});

/**
 * The step that a test is at after so many events, if the page has that. Events with ports may overtake each other, and
 * their items count only once the order is settled, so their number tells no step.
 * @param {number} test
 * @param {number} events
 */
function stepAfter(test, events) {
  if (events === 0) return 0;
  const trace = traceOf(test);
  return trace?.ports.some(Boolean) ? undefined : trace?.events[events - 1]?.step;
}

/**
 * The items that a walk covers for its first time at this step. An offer has its own at its end.
 * @param {Walk} walk
 * @param {number} step
 */
function itemsOfStep({ trace, test, offer, isShrunk }, step) {
  if (!trace || isShrunk) return [];
  if (offer) return step === trace.steps.length - 1 ? offer.covers : [];
  return [...gainsOf(test)].filter(([, events]) => stepAfter(test, events) === step).map(([item]) => item);
}
