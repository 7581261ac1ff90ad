// Draws one location with the edges that enter it on its left, and those that leave it on its right. The picture has the
// classes of the whole drawing, so it is painted in the same way.

const NEAR = { character: 7.25, line: 18, gutter: 16, nodeHeight: 28, gap: 8, reach: 26, fan: 64, margin: 16 };
const MOST_NEAR_CHARACTERS = 52;
const MOST_NEIGHBOURS = 60;
const MOST_EDGES_OF_A_NEIGHBOUR = 12;

/**
 * A neighbour with the edges that join it to the centre. Each entry is one line of their label.
 * @typedef {{neighbour: number, entries: {edges: number[], text: string}[], width: number, height: number}} Spoke
 */

/** @param {string} text */
const widthOf = (text) => [...text].reduce((sum, next) => sum + (next < "\u2e80" ? 1 : 2), 0) * NEAR.character;

/**
 * The first of `entries`, and any later one that is `wanted`.
 * @template T
 * @param {T[]} entries
 * @param {number} most
 * @param {(entry: T) => boolean} isWanted
 */
const firstOrWanted = (entries, most, isWanted) => entries.filter((entry, position) => position < most || isWanted(entry));

/**
 * @param {number[]} edges
 * @param {0 | 1} end The end at which the neighbour is.
 * @param {number[]} chosen These edges are never left out.
 */
function spokesOf(edges, end, chosen) {
  const byNeighbour = [...Map.groupBy(edges, (edge) => ELEMENTS[edge].ends?.[end] ?? edge)];
  const shown = firstOrWanted(byNeighbour, MOST_NEIGHBOURS, ([, own]) => own.some((edge) => chosen.includes(edge)));
  const spokes = shown.map(([neighbour, own]) => {
    const first = firstOrWanted(own, MOST_EDGES_OF_A_NEIGHBOUR, (edge) => chosen.includes(edge));
    const entries = first.map((edge) => ({ edges: [edge], text: shortened(TEXTS[ELEMENTS[edge].label], MOST_NEAR_CHARACTERS) }));
    if (own.length > first.length) entries.push({ edges: own.filter((edge) => !first.includes(edge)), text: `and ${grouped(own.length - first.length)} more` });
    const width = NEAR.gutter + Math.max(...entries.map(({ text }) => widthOf(text))) + 4;
    return { neighbour, entries, width, height: Math.max(NEAR.nodeHeight, entries.length * NEAR.line) + NEAR.gap };
  });
  return { spokes, leftOut: byNeighbour.length - shown.length };
}

/** @type {(location: number, centre: number) => string} */
function nearName(location, centre) {
  const { name, label, part } = ELEMENTS[location];
  return shortened(part === ELEMENTS[centre].part ? TEXTS[label] : name, MOST_NEAR_CHARACTERS);
}

/** @type {(location: number, text: string, x: number, y: number) => SVGElement} */
function nearLocation(location, text, x, y) {
  const [width, top] = [widthOf(text) + 26, y - NEAR.nodeHeight / 2];
  return svg(
    "g.location",
    { "data-elements": location },
    svg("title", {}, ELEMENTS[location].name),
    svg("rect", { x: x - width / 2, y: top, width, height: NEAR.nodeHeight, rx: 10 }),
    svg("text.name", { x, y: y + 4 }, text),
    svg("text.mark", { x: x + width / 2 - 2, y: top + 6 }),
  );
}

/** @type {(spoke: Spoke, arrow: number, left: number, middle: number) => SVGElement} */
function nearLabel({ entries, width }, arrow, left, middle) {
  const lines = entries.map(({ edges, text }, position) => {
    const top = middle + (position - entries.length / 2) * NEAR.line;
    return svg(
      "g.edge",
      { "data-elements": edges.join(" ") },
      svg("title", {}, ELEMENTS[edges[0]].name),
      svg("rect", { x: left, y: top, width, height: NEAR.line, rx: 4 }),
      svg("text.mark", { x: left + NEAR.gutter / 2, y: top + 13 }),
      svg("text", { x: left + NEAR.gutter, y: top + 13 }, text),
    );
  });
  const height = entries.length * NEAR.line;
  return svg("g.label", { "data-arrow": arrow }, svg("rect.backdrop", { x: left, y: middle - height / 2, width, height, rx: 4 }), lines);
}

/** @type {(arrow: number, path: string, head: string) => SVGElement} */
const nearArrow = (arrow, path, head) =>
  svg("g.arrow", { "data-arrow": arrow }, svg("path.reach", { d: path }), svg("path.line", { d: path }), svg("path.head", { d: head }));

/**
 * @param {number} centre A location.
 * @param {number[]} chosen
 */
function neighbourhood(centre, chosen) {
  const { leaving, entering } = incidence()[centre];
  const isLoop = (/** @type {number} */ edge) => ELEMENTS[edge].ends?.[0] === ELEMENTS[edge].ends?.[1];
  const [loop] = spokesOf(leaving.filter(isLoop), 1, chosen).spokes;
  const half = (widthOf(nearName(centre, centre)) + 26) / 2;
  const [arrows, labels, nodes] = /** @type {SVGElement[][]} */ ([[], [], [nearLocation(centre, nearName(centre, centre), 0, 0)]]);
  const loopTop = NEAR.nodeHeight / 2 + NEAR.reach + 6;
  const bounds = { left: -half, right: half, top: -NEAR.nodeHeight / 2, bottom: loop ? loopTop + loop.height : NEAR.nodeHeight / 2 };

  if (loop) {
    const [top, deepest] = [NEAR.nodeHeight / 2, loopTop + 4];
    arrows.push(nearArrow(0, `M8 ${top}C22 ${deepest} -22 ${deepest} -8 ${top + 4}`, `M-7 ${top}l-6.5 7.5l7.5 2.5z`));
    labels.push(nearLabel(loop, 0, -loop.width / 2, loopTop + (loop.entries.length * NEAR.line) / 2));
    Object.assign(bounds, { left: -Math.max(half, loop.width / 2), right: Math.max(half, loop.width / 2) });
  }
  // The arrows fan out only once they are past the label of the loops.
  const [stem, inner] = [bounds.right, bounds.right + NEAR.fan];

  for (const side of [-1, 1]) {
    const edges = (side < 0 ? entering : leaving).filter((edge) => !isLoop(edge));
    const { spokes, leftOut } = spokesOf(edges, side < 0 ? 0 : 1, chosen);
    const outer = inner + Math.max(0, ...spokes.map(({ width }) => width)) + NEAR.reach;
    let top = -spokes.reduce((sum, { height }) => sum + height, 0) / 2;
    bounds.top = Math.min(bounds.top, top);
    for (const spoke of spokes) {
      const [y, name, arrow] = [top + spoke.height / 2, nearName(spoke.neighbour, centre), arrows.length];
      const [width, bend] = [widthOf(name) + 26, side * (stem + inner) / 2];
      const path = `M${side * half} 0H${side * stem}C${bend} 0 ${bend} ${y} ${side * inner} ${y}H${side * outer}`;
      arrows.push(nearArrow(arrow, path, `M${side < 0 ? `${-half} 0` : `${outer} ${y}`}l-9 -4v8z`));
      labels.push(nearLabel(spoke, arrow, side < 0 ? -inner - spoke.width : inner, y));
      nodes.push(nearLocation(spoke.neighbour, name, side * (outer + width / 2), y));
      Object.assign(bounds, side < 0 ? { left: Math.min(bounds.left, -outer - width) } : { right: Math.max(bounds.right, outer + width) });
      top += spoke.height;
    }
    if (leftOut) nodes.push(svg("text.detail", { x: side * inner, y: (top += NEAR.line), "text-anchor": side < 0 ? "end" : "start" }, `and ${counted(leftOut, "more location")}`));
    bounds.bottom = Math.max(bounds.bottom, top);
  }

  const [width, height] = [bounds.right - bounds.left + 2 * NEAR.margin, bounds.bottom - bounds.top + 2 * NEAR.margin];
  const sheet = svg("g.sheet", { transform: `translate(${NEAR.margin - bounds.left} ${NEAR.margin - bounds.top})` }, arrows, labels, nodes);
  return /** @type {SVGSVGElement} */ (svg("svg.model", { viewBox: `0 0 ${width} ${height}` }, sheet));
}
