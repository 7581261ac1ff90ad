// Coverage against the steps of all tests, taken one after the other.

const PLOT = { width: 480, height: 190, left: 46, right: 14, top: 10, bottom: 34 };
/** With more tests than this, the lines between them would only darken the plot. */
const MOST_SEPARATED_TESTS = 60;

/**
 * At most six round, whole numbers from 0 up to `most`.
 * @param {number} most
 */
function ticksUpTo(most) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(Math.max(1, most) / 5)));
  const distance = [1, 2, 5, 10].map((factor) => factor * power).find((own) => most / own <= 5) ?? most;
  return range(0, Math.floor(most / distance) + 1).map((tick) => tick * distance);
}

/** @param {Criterion} criterion */
function plot(criterion) {
  const points = DATA.curves?.points[DATA.criteria.indexOf(criterion)] ?? [];
  if (!DATA.curves || !points.length) return null;
  const { unit, ends } = DATA.curves;
  const [total, reached] = [Math.max(1, ends[ends.length - 1]), points[points.length - 1][1]];
  const most = criterion.feasible ?? reached;
  const [bottom, right] = [PLOT.height - PLOT.bottom, PLOT.width - PLOT.right];
  const x = (/** @type {number} */ along) => PLOT.left + (along / total) * (right - PLOT.left);
  const y = (/** @type {number} */ covered) => bottom - (covered / most) * (bottom - PLOT.top);
  const amount = (/** @type {number} */ covered) => (criterion.feasible ? `${Math.floor((100 * covered) / most)}%` : grouped(Math.round(covered)));

  const curve = `M${x(0)} ${bottom}${points.map(([along, covered]) => `H${x(along).toFixed(1)}V${y(covered).toFixed(1)}`).join("")}H${right}`;
  const [ticks, levels] = [ticksUpTo(total), criterion.feasible ? [0, 0.25, 0.5, 0.75, 1].map((share) => share * most) : ticksUpTo(most)];
  const dot = svg("circle.dot", { r: 4.5 });
  const caption = html("p.note", { role: "status" });
  let current = points.length - 1;

  /** @param {number} position */
  function point(position) {
    current = clamped(position, 0, points.length - 1);
    const [along, covered, test] = points[current];
    furnished(dot, [], { cx: x(along), cy: y(covered) }, []);
    fill(caption, `${amount(covered)} after ${grouped(along)} of ${counted(total, unit)}, in `, link(toPoint(), TESTS[test].name));
  }
  const toPoint = () => toTest(points[current][2], stepAfter(points[current][2], points[current][3]));
  /** @param {PointerEvent} event */
  function pointermove({ clientX }) {
    const { left, width } = picture.getBoundingClientRect();
    const distances = points.map(([along]) => Math.abs(x(along) - ((clientX - left) / width) * PLOT.width));
    point(distances.indexOf(Math.min(...distances)));
  }
  /** @param {KeyboardEvent} event */
  function keydown({ key }) {
    if (key === "ArrowLeft" || key === "ArrowRight") point(current + (key === "ArrowLeft" ? -1 : 1));
    if (key === "Enter") go(toPoint());
  }

  const label = `Coverage of ${criterion.name} against ${unit}s. The left and right arrow keys move along the curve.`;
  const events = { pointermove, pointerdown: pointermove, keydown, click: () => go(toPoint()) };
  const picture = svg(
    "svg.plot",
    { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, tabindex: 0, role: "img", "aria-label": label, ...events },
    levels.map((level) => [
      svg("path.grid", { d: `M${PLOT.left} ${y(level)}H${right}` }),
      svg("text", { x: PLOT.left - 7, y: y(level) + 4, "text-anchor": "end" }, amount(level)),
    ]),
    ends.length <= MOST_SEPARATED_TESTS && ends.slice(0, -1).map((end) => svg("path.reset", { d: `M${x(end)} ${PLOT.top}V${bottom}` })),
    ticks.map((tick) => svg("text", { x: x(tick), y: bottom + 15, "text-anchor": x(tick) > right - 12 ? "end" : "middle" }, grouped(tick))),
    svg("text", { x: (PLOT.left + right) / 2, y: PLOT.height - 3, "text-anchor": "middle" }, `${unit}s`),
    svg("path.area", { d: `${curve}V${bottom}z` }),
    svg("path.curve", { d: curve }),
    dot,
  );
  point(current);
  return html("figure", {}, picture, caption);
}
