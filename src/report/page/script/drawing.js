// The drawing: which picture is shown, how it is painted, and how the pointer and the keyboard choose in it.

/**
 * An edge or a location in the picture, which stands for one element in each instance of its template.
 * @typedef {{node: SVGGElement, elements: number[], arrow: Element | null}} Shape
 */
/**
 * How a shape is painted.
 * @typedef {{mask: number, classes: string[], mark: string}} Paint
 */

const viewport = new Viewport(byId("picture"));
const WHOLE = /** @type {HTMLTemplateElement} */ (byId("whole")).content.querySelector("svg");
/** @type {Shape[]} */
let shapes = [];

/** @param {SVGSVGElement} picture */
function shapesOf(picture) {
  const arrowsOf = remembered((/** @type {Element | null} */ sheet) => {
    return new Map([...(sheet?.querySelectorAll(".arrow") ?? [])].map((arrow) => [arrow.getAttribute("data-arrow"), arrow]));
  });
  return [.../** @type {NodeListOf<SVGGElement>} */ (picture.querySelectorAll("[data-elements]"))].map((node) => {
    node.setAttribute("role", "button");
    const arrow = arrowsOf(node.closest(".sheet")).get(node.parentElement?.getAttribute("data-arrow") ?? null) ?? null;
    return { node, elements: (node.dataset.elements ?? "").split(" ").map(Number), arrow };
  });
}

/**
 * The other instances' copies of an element, with itself.
 * @param {number} element
 */
function instancesOf(element) {
  const { part, name, ends } = ELEMENTS[element];
  const ownName = name.slice(MODEL.parts[part].name.length);
  const siblings = new Set(MODEL.parts.filter(({ sheet }) => sheet === MODEL.parts[part].sheet).map((own) => own.name + ownName));
  return range(0, ELEMENTS.length).filter((own) => siblings.has(ELEMENTS[own].name) && !ends === !ELEMENTS[own].ends);
}

/**
 * The elements of a shape that count: those of the chosen process, if the shape has any.
 * @type {(shape: Shape, part: number) => number[]}
 */
function inPart({ elements }, part) {
  const own = part < 0 ? elements : elements.filter((element) => ELEMENTS[element].part === part);
  return own.length ? own : elements;
}

/**
 * Of a shape's instances, one that needs attention is chosen first.
 * @param {Shape} shape
 */
function choose(shape) {
  const { criterion, part } = currentScene();
  const elements = inPart(shape, part);
  const missed = elements.find((element) => !["covered", "infeasible", ""].includes(toneOf(masksOf(criterion)[element])));
  go(toElement(missed ?? elements[0]));
}

/** @type {(scene: Scene) => (elements: number[]) => Paint} */
function byCoverage({ criterion }) {
  const masks = masksOf(criterion);
  return (elements) => {
    const mask = elements.reduce((all, element) => all | masks[element], 0);
    return { mask, classes: [], mark: MARKS[toneOf(mask)] ?? "" };
  };
}

/** @type {(trace: Trace, step: number) => (elements: number[]) => Paint} */
function byPath(trace, step) {
  const [visits, taken] = [firstVisits(trace), edgesOfStep(trace, step)];
  const here = new Set(stateAfter(trace, step).slice(0, DATA.slots.processes));
  return (elements) => {
    const first = elements.reduce((least, element) => Math.min(least, visits.get(element) ?? Infinity), Infinity);
    const [present, isTaken] = [elements.filter((element) => here.has(element)).length, elements.some((edge) => taken.includes(edge))];
    const classes = [first <= step ? "walked" : first < Infinity ? "ahead" : "aside"];
    if (present || isTaken) classes.push(isExplained(trace, step) ? "current" : "stuck");
    return { mask: 0, classes, mark: isTaken ? "▶" : present && elements.length > 1 ? String(present) : present ? "●" : "" };
  };
}

/** @type {(node: Element, name: string, value: string) => void} */
function update(node, name, value) {
  if (node.getAttribute(name) !== value) node.setAttribute(name, value);
}

/** @param {Scene} scene */
function paint(scene) {
  const trace = scene.tab === "steps" ? scene.walk?.trace : null;
  const paintOf = trace ? byPath(trace, scene.step) : byCoverage(scene);
  const [chosen, found] = [new Set(hasChoice(scene) ? scene.elements : []), new Set(matchesOf(scene.view.find ?? ""))];
  /** @type {Map<Element, {mask: number, classes: Set<string>}>} */
  const arrows = new Map();

  for (const shape of shapes) {
    const { node, elements, arrow } = shape;
    const { mask, classes, mark } = paintOf(inPart(shape, scene.part));
    const [kind, tone, isChosen] = [kindOf(elements[0]), toneOf(mask), elements.some((element) => chosen.has(element))];
    if (isChosen) classes.push("chosen");
    update(node, "class", [kind, tone, ...classes, elements.some((element) => found.has(element)) ? "found" : ""].filter(Boolean).join(" "));
    update(node, "aria-label", `${kind} ${ELEMENTS[elements[0]].name}${tone && `, ${tone}`}`);
    update(node, "aria-pressed", String(isChosen));
    const [marker, text] = [/** @type {Element} */ (node.querySelector(".mark")), mark || (kind === "edge" ? "›" : "")];
    if (marker.textContent !== text) marker.textContent = text;

    const others = arrow && arrows.get(arrow);
    if (arrow) arrows.set(arrow, { mask: mask | (others?.mask ?? 0), classes: new Set([...(others?.classes ?? []), ...classes]) });
  }
  for (const [arrow, { mask, classes }] of arrows) {
    update(arrow, "class", ["arrow", arrow.classList.contains("hidden-edge") && "hidden-edge", toneOf(mask), ...classes].filter(Boolean).join(" "));
  }
  showLegend(scene, trace ?? null);
}

/** @type {(scene: Scene, trace: Trace | null) => void} */
function showLegend({ criterion }, trace) {
  const key = (/** @type {string} */ tone, /** @type {string} */ text) => html(`span.key.${tone}`, {}, text);
  const present = new Set(shapes.flatMap(({ node, arrow }) => [...node.classList, ...(arrow?.classList ?? [])]));
  const tones = ["covered", "partial", "uncovered", "unknown", "infeasible"].filter((tone) => present.has(tone));
  if (trace) fill(byId("legend"), key("current", "▶ this step"), key("walked", "so far"), key("ahead", "still to come"));
  else if (!tones.length) fill(byId("legend"), `No item of ${criterion.name || "a criterion"} is about an edge or a location here.`);
  else fill(byId("legend"), html("b", {}, criterion.name), tones.map((tone) => key(tone, `${MARKS[tone]} ${tone === "partial" ? "partly covered" : tone}`)));
}

/**
 * The location whose neighbourhood is shown: that of the choice or the step, or else the initial one.
 * @param {Scene} scene
 */
function centreOf({ elements, part, tab, walk, step }) {
  const state = tab === "steps" && walk?.trace ? stateAfter(walk.trace, step).slice(0, DATA.slots.processes) : MODEL.initial;
  const candidates = elements.length ? elements : state;
  const isInPart = (/** @type {number} */ element) => ELEMENTS[element].part === part;
  const ofPart = part >= 0 && !elements.length ? range(MODEL.edgeCount, ELEMENTS.length - MODEL.edgeCount).find(isInPart) : undefined;
  const element = candidates.find(isInPart) ?? ofPart ?? candidates[0];
  const { ends, hidden } = ELEMENTS[element];
  // A walk through GraphWalker's models may begin at a location that no file has, which tells the reader nothing.
  const first = !ends && hidden && !elements.length ? ELEMENTS[incidence()[element].leaving[0]]?.ends?.[1] : undefined;
  return first ?? ends?.[0] ?? element;
}

const hasPictureChanged = changeDetector();
const hasPartChanged = changeDetector();
const hasFocusChanged = changeDetector();

/** @param {Scene} scene */
function showDrawing(scene) {
  if (!DATA.model) return;
  const isNear = !WHOLE || (scene.view.scope ? scene.view.scope === "near" : MODEL.isLarge);
  byId("scope-near").ariaPressed = String(isNear);
  byId("scope-whole").ariaPressed = String(!isNear);
  byId("enlarge").ariaPressed = String(Boolean(scene.view.enlarged));
  inputById("part").value = scene.part < 0 ? "" : MODEL.parts[scene.part].name;

  const [centre, hadFocus] = [centreOf(scene), viewport.frame.contains(document.activeElement)];
  // A neighbourhood may have left out the chosen edge.
  const lacksChoice = isNear && scene.elements.length > 0 && !shapes.some(({ elements }) => elements.length === 1 && elements[0] === scene.elements[0]);
  const isNew = hasPictureChanged(isNear ? centre : -1, Boolean(scene.view.enlarged)) || lacksChoice;
  if (isNew) {
    const picture = isNear || !WHOLE ? neighbourhood(centre, scene.elements) : WHOLE;
    shapes = shapesOf(picture);
    shapes.forEach(({ node }) => node.removeAttribute("tabindex"));
    paint(scene);
    viewport.show(picture);
  } else {
    paint(scene);
  }

  const sheet = viewport.frame.querySelector(`[data-sheet="${MODEL.parts[scene.part]?.sheet}"]`);
  const isNewPart = hasPartChanged(scene.part);
  if ((isNewPart || isNew) && sheet) viewport.fit(/** @type {SVGGElement} */ (sheet));
  else if (isNewPart && !isNew && viewport.picture) viewport.show(viewport.picture);

  const shapeOf = (/** @type {number} */ element) => shapes.find(({ elements }) => elements.includes(element));
  const shape = shapeOf(scene.elements[0]) ?? shapeOf(centre) ?? shapes[0];
  if (!shape || !(hasFocusChanged(shape, scene.step) || isNew)) return;
  if (isNew && !sheet) viewport.centre((isNear ? shapeOf(centre) ?? shape : shape).node);
  if (scene.elements.length || scene.tab === "steps") viewport.reveal(shape.node);
  putTabStop(shape, hadFocus);
}

/**
 * The drawing is one stop for the Tab key, at this shape.
 * @type {(shape: Shape, takesFocus: boolean) => void}
 */
function putTabStop({ node }, takesFocus) {
  const earlier = viewport.frame.querySelector("[tabindex]");
  node.setAttribute("tabindex", "0");
  if (takesFocus) node.focus({ preventScroll: true });
  if (earlier !== node) earlier?.removeAttribute("tabindex");
}

/**
 * The nearest shape in a direction. One that lies straight ahead is preferred to a nearer one at the side.
 * @param {Shape} from
 * @param {[number, number]} direction
 */
function shapeTowards(from, [across, down]) {
  const middle = (/** @type {Shape} */ { node }) => {
    const { left, top, width, height } = node.getBoundingClientRect();
    return [left + width / 2, top + height / 2];
  };
  const [x, y] = middle(from);
  let [best, least] = [from, Infinity];
  for (const shape of shapes) {
    const [dx, dy] = middle(shape).map((value, axis) => value - [x, y][axis]);
    const [ahead, aside] = [dx * across + dy * down, Math.abs(dx * down + dy * across)];
    if (ahead > 1 && ahead + 2.5 * aside < least) [best, least] = [shape, ahead + 2.5 * aside];
  }
  return best;
}

/** @param {KeyboardEvent} event */
function onDrawingKey(event) {
  /** @type {Record<string, [number, number]>} */
  const directions = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const shape = shapes.find(({ node }) => node === event.target);
  if (!shape || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key in directions) {
    const next = shapeTowards(shape, directions[event.key]);
    putTabStop(next, true);
    viewport.reveal(next.node);
  } else if (event.key === "Enter" || event.key === " ") choose(shape);
  else if (event.key === "+" || event.key === "-") byId(event.key === "+" ? "zoom-in" : "zoom-out").click();
  else return;
  event.preventDefault();
}

/**
 * A click on an arrow chooses its first edge, and each further click the next one.
 * @param {MouseEvent} event
 */
function onDrawingClick({ target }) {
  const node = /** @type {Element} */ (target).closest("[data-elements], .arrow");
  const own = shapes.filter((shape) => node && (shape.node === node || shape.arrow === node));
  if (viewport.hasDragged || !own.length) return;
  choose(own[(own.findIndex((shape) => shape.node.classList.contains("chosen")) + 1) % own.length]);
}

function setUpDrawing() {
  byId("drawing").classList.toggle("empty", !DATA.model);
  const drawn = MODEL.parts.filter(({ name, sheet }) => name && sheet !== null);
  fill(byId("part"), html("option", { value: "" }, `All ${PARTS_NOUN}`), drawn.map(({ name }) => html("option", { value: name }, name)));
  byId("part").hidden = MODEL.parts.filter(({ sheet }) => sheet !== null).length < 2;
  byId("part").addEventListener("change", () => go({ part: inputById("part").value }));

  byId("scope").hidden = !WHOLE;
  byId("scope-whole").addEventListener("click", () => go({ scope: "whole" }));
  byId("scope-near").addEventListener("click", () => go({ scope: "near" }));
  byId("enlarge").addEventListener("click", () => go({ enlarged: view.enlarged ? "" : "yes" }));
  byId("zoom-in").addEventListener("click", () => viewport.zoom(viewport.scale * 1.3));
  byId("zoom-out").addEventListener("click", () => viewport.zoom(viewport.scale / 1.3));
  byId("zoom-fit").addEventListener("click", () => viewport.fit());
  viewport.frame.addEventListener("click", onDrawingClick);
  viewport.frame.addEventListener("keydown", onDrawingKey);
}
