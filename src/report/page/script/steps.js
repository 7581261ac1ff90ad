// The steps of a test, as a list or, where it has several ports, as a sequence diagram.

/** The least distance between two lifelines, in pixels. */
const LIFELINE_GAP = 96;

const stepRows = new Rows(
  byId("steps"),
  (step) => (go(toStep(step)), revealDetails()),
  (step) => adjust(toStep(step)),
);

/** @param {number} event */
const toEvent = (event) => toStep(currentWalk()?.trace?.events[event].step ?? 0);

const sequenceRows = new Rows(
  byId("sequence"),
  (event) => (go(toEvent(event)), revealDetails()),
  (event) => adjust(toEvent(event)),
);

function focusSteps() {
  (stepRows.frame.hidden ? sequenceRows : stepRows).frame.focus({ preventScroll: true });
  revealDetails();
}

/** @type {(trace: Trace, event: number) => HTMLElement} */
function eventText(trace, event) {
  const { text } = trace.events[event];
  const kind = event === trace.blamed ? "blamed" : text.endsWith("?") ? "input" : text.endsWith("!") ? "output" : "note";
  return html(`code.event.${kind}`, {}, event === trace.blamed && "✗ ", text);
}

/**
 * What happens in a step, on one line.
 * @param {Trace} trace
 * @param {number} step
 */
function stepText(trace, step) {
  const [events, edges] = [trace.eventsOfSteps[step], TEXTS[trace.steps[step][0] ?? 0]];
  // GraphWalker's events, and the line of a step with no action, have the names of the edges already.
  const areNamed = events.some((event) => MODEL.isGraphwalker || trace.events[event].text === edges);
  const remark = step === 0 ? "start" : areNamed ? "" : edges;
  return [events.map((event) => [eventText(trace, event), " "]), html("span.note", {}, remark)];
}

/** @type {(trace: Trace, step: number) => string} */
const timeOf = (trace, step) => trace.events[trace.eventsOfSteps[step][0]]?.time ?? "";

/** @type {(trace: Trace, chosen: number, related: number[]) => void} */
function showStepList(trace, chosen, related) {
  stepRows.cursor = chosen;
  stepRows.show(trace.steps.length, (step) => {
    const attributes = selection(step === chosen, edgesOfStep(trace, step).some((edge) => related.includes(edge)));
    const time = timeOf(trace, step);
    return html("div.step", attributes, html("span.number", {}, step), html("span.text", {}, stepText(trace, step)), time && html("span.note", {}, `at ${time}`));
  });
  stepRows.reveal(chosen);
}

/**
 * The events stand in the log's order, each with the number of the step in which the model takes it.
 * @param {Trace} trace
 * @param {number} chosen
 */
function showSequence(trace, chosen) {
  const lanes = trace.ports.length + 1;
  // The system stands in the middle, so that no arrow is longer than it has to be.
  const system = Math.floor(lanes / 2);
  const laneOf = new Map(trace.ports.map((port, position) => [port, position + Number(position >= system)]));
  const at = (/** @type {number} */ lane) => `${(100 * (lane + 0.5)) / lanes}%`;

  sequenceRows.frame.style.setProperty("--lanes", String(lanes));
  sequenceRows.frame.style.setProperty("--least-width", `${(lanes + 0.5) * LIFELINE_GAP}px`);
  const names = trace.ports.map((port) => port || "no port").toSpliced(system, 0, "system");
  fill(sequenceRows.head, html("span.number"), html("span.lanes", {}, names.map((name, lane) => html(lane === system ? "b.system" : "b", { title: name }, name))));

  const makeRow = (/** @type {number} */ event) => {
    const { text, port, step, time } = trace.events[event];
    const [lane, isMessage] = [laneOf.get(port) ?? system, /[?!]$/.test(text)];
    const span = isMessage ? `left: ${at(Math.min(lane, system))}; width: ${(100 * Math.abs(lane - system)) / lanes}%` : `left: ${at(system)}`;
    const goesRight = text.endsWith("?") === lane < system;
    const kind = isMessage ? `${goesRight ? "right" : "left"}.${text.endsWith("?") ? "call" : "answer"}` : "remark";
    const message = html(`span.message.${kind}`, { style: span }, html("span", {}, eventText(trace, event), time && html("span.note", {}, ` at ${time}`)));
    const attributes = { ...selection(step === chosen), "aria-label": `step ${step}: ${text}${port && ` on ${port}`}` };
    return html("div", attributes, html("span.number", {}, step), html("span.lanes", {}, message));
  };
  if (trace.events[sequenceRows.cursor]?.step !== chosen) sequenceRows.cursor = trace.eventsOfSteps[chosen][0] ?? -1;
  sequenceRows.show(trace.events.length, makeRow, 34);
  sequenceRows.reveal(sequenceRows.cursor);
}

const haveStepToolsChanged = changeDetector();

/** @param {Scene} scene */
function showSteps(scene) {
  const { view, walk, step } = scene;
  if (!walk) return;
  const { trace, test, isShrunk } = walk;
  const hasPorts = (trace?.ports.length ?? 0) > 1;
  const isSequence = hasPorts && view.as !== "list";

  if (haveStepToolsChanged(walk.title, isSequence)) {
    const canShrink = test >= 0 && TESTS[test].shrunk;
    fill(
      byId("steps-tools"),
      chip(walk.verdict),
      html("b.text", {}, walk.title),
      html("span.spring"),
      canShrink && link({ shrunk: isShrunk ? "" : "yes", step: "" }, isShrunk ? "As it ran" : "Shrunk"),
      hasPorts && link({ as: isSequence ? "list" : "" }, isSequence ? "As a list" : "As a diagram"),
      link({ ...NO_WALK, tab: test < 0 ? "items" : "tests" }, "Close"),
      (trace?.notes ?? ["The page does not have the steps of this test: results that were merged have none, and there is a limit on all tests together."]).map((note) => html("p.note", {}, note)),
    );
  }
  stepRows.frame.hidden = !trace || isSequence;
  sequenceRows.frame.hidden = !isSequence;
  if (trace && isSequence) showSequence(trace, step);
  else if (trace) showStepList(trace, step, hasChoice(scene) ? scene.elements : []);
}
