// The model's source, with the coverage of each line, and under each line its missed faults as diffs.

const MOST_LINE_CHARACTERS = 1000;
const MOST_DIFFS_UNDER_A_LINE = 6;

/**
 * A row of the source is a line, one of its missed faults, or the number of its further ones.
 * @typedef {{line: number, fault?: number, more?: number}} SourceRow
 */

/** The criterion's items by the lines that they are about. Many items share their lines, so those are one entry. */
const placesOf = remembered((/** @type {Criterion} */ criterion) => {
  /** @type {Map<string, {place: Place, items: number[], mask: number}>} */
  const places = new Map();
  for (const item of itemsOf(criterion)) {
    const place = placeOf(item);
    if (!place) continue;
    const entry = places.get(place.join()) ?? { place, items: [], mask: 0 };
    entry.items.push(item);
    entry.mask |= 1 << ITEMS.statuses[item];
    places.set(place.join(), entry);
  }
  return [...places.values()];
});

/** For a criterion and then a file: the statuses of each line's items, as bits. */
const lineMasksOf = remembered((/** @type {Criterion} */ criterion) =>
  remembered((/** @type {number} */ file) => {
    const masks = new Uint8Array(linesOf(file).length + 1);
    for (const { place, mask } of placesOf(criterion).filter(({ place }) => place[0] === file)) {
      for (let line = place[1]; line <= Math.min(place[2], masks.length - 1); line++) masks[line] |= mask;
    }
    return masks;
  }),
);

/** @type {(place: Place | null, file: number, line: number) => boolean} */
const hasLine = (place, file, line) => place !== null && place[0] === file && place[1] <= line && line <= place[2];

/** @type {(criterion: Criterion, file: number, line: number) => number[]} */
const itemsOnLine = (criterion, file, line) => placesOf(criterion).filter(({ place }) => hasLine(place, file, line)).flatMap(({ items }) => items);

/**
 * The elements that are written on a line. A line of a function has none, and gets those of its items.
 * @type {(criterion: Criterion, file: number, line: number) => number[]}
 */
function elementsOnLine(criterion, file, line) {
  const written = range(0, ELEMENTS.length).filter((element) => hasLine(ELEMENTS[element].place, file, line) && !ELEMENTS[element].hidden);
  return written.length ? written : [...new Set(itemsOnLine(criterion, file, line).flatMap(elementsOf))];
}

/** @type {(criterion: Criterion, file: number, line: number, attributes?: Attributes) => HTMLElement} */
function sourceLine(criterion, file, line, attributes = {}) {
  const masks = lineMasksOf(criterion)(file);
  const tone = toneOf(masks[line]);
  const code = html("code", {}, shortened(linesOf(file)[line - 1], MOST_LINE_CHARACTERS));
  return html(`div.line.${tone}`, attributes, html("span.number", {}, line), tone ? mark(tone) : html("span.mark"), code);
}

/**
 * The lines of a place, for the details.
 * @param {Criterion} criterion
 * @param {Place | null} place
 */
function excerpt(criterion, place) {
  const MOST_LINES = 14;
  if (!place || place[1] > linesOf(place[0]).length) return null;
  const [file, first, last] = place;
  const lines = range(first, clamped(Math.min(last, linesOf(file).length) - first + 1, 1, MOST_LINES));
  const where = link({ tab: "source", enlarged: "" }, `${MODEL.files[file].name}:${first}`);
  return html("section.full", {}, html("h3", {}, "Source ", where), html("div.excerpt", {}, lines.map((line) => sourceLine(criterion, file, line))));
}

/** @type {SourceRow[]} */
let sourceRows = [];

/** @param {number} row */
function toSourceRow(row) {
  const { line, fault } = sourceRows[row];
  return fault === undefined ? toLine(Number(inputById("file").value), line) : toItem(fault);
}

const lineRows = new Rows(
  byId("source"),
  (row) => (go(toSourceRow(row)), revealDetails()),
  (row) => adjust(toSourceRow(row)),
);

/** @type {(criterion: Criterion, file: number) => SourceRow[]} */
function rowsOfFile(criterion, file) {
  const ofFile = placesOf(criterion).filter(({ place }) => place[0] === file);
  const faults = new Map(ofFile.map(({ place, items }) => [place[1], items.filter((item) => ITEMS.diffs[item] && isMissed(item))]));
  return linesOf(file).flatMap((_, index) => {
    const [line, missed] = [index + 1, faults.get(index + 1) ?? []];
    const shown = missed.slice(0, MOST_DIFFS_UNDER_A_LINE).map((fault) => ({ line, fault }));
    return [{ line }, ...shown, ...(missed.length > shown.length ? [{ line, more: missed.length - shown.length }] : [])];
  });
}

const hasSourceChanged = changeDetector();
const hasPlaceChanged = changeDetector();

/** @param {Scene} scene */
function showSource({ criterion, file, line: chosenLine, item, place }) {
  inputById("file").value = String(file);
  if (hasSourceChanged(criterion, file)) {
    sourceRows = rowsOfFile(criterion, file);
    const tones = [...lineMasksOf(criterion)(file)].map(toneOf).filter((tone) => tone && tone !== "infeasible");
    const covered = tones.filter((tone) => tone === "covered").length;
    const figure = `${grouped(covered)} of ${counted(tones.length, "line")} with items of ${criterion.name} are covered`;
    fill(byId("lines-shown"), !linesOf(file).length ? "The page does not have the source." : tones.length ? figure : "");
    inputById("next-missed").disabled = covered === tones.length;
    const longest = linesOf(file).reduce((most, line) => Math.max(most, line.replaceAll("\t", "  ").length), 0);
    lineRows.body.style.width = `${Math.min(longest, MOST_LINE_CHARACTERS) + 14}ch`;
  }

  const isChosen = (/** @type {SourceRow} */ { line, fault, more }) => (fault === undefined ? !more && line === chosenLine : fault === item);
  const makeRow = (/** @type {number} */ row) => {
    const { line, fault, more } = sourceRows[row];
    const attributes = selection(isChosen(sourceRows[row]), !more && fault === undefined && hasLine(place, file, line));
    if (fault === undefined && !more) return sourceLine(criterion, file, line, attributes);
    const content = fault === undefined ? [html("span.mark"), html("span.note", {}, `and ${grouped(more ?? 0)} more`)] : [mark(statusOf(fault)), diffOf(fault)];
    return html("div.line.fault", attributes, html("span.number"), content);
  };
  lineRows.show(sourceRows.length, makeRow, 21);
  if (hasPlaceChanged(place?.join(), item, sourceRows) && place) {
    const isOnIt = sourceRows[lineRows.cursor]?.line === place[1];
    if (!isOnIt) lineRows.cursor = sourceRows.findIndex(({ line }) => line === place[1]);
    if (!isOnIt) lineRows.reveal(sourceRows.findLastIndex(({ line }) => line === place[2]));
    lineRows.reveal(lineRows.cursor);
    lineRows.draw();
  }
}

function goToNextMissedLine() {
  const { criterion, file, place } = currentScene();
  const starts = placesOf(criterion).filter((own) => own.place[0] === file && own.items.some(isMissed)).map((own) => own.place[1]);
  const next = starts.sort((one, other) => one - other).find((line) => line > (place?.[1] ?? 0)) ?? starts[0];
  if (next) go(toLine(file, next));
}

function setUpSource() {
  fill(byId("file"), MODEL.files.map(({ name }, file) => html("option", { value: file }, name)));
  byId("file").hidden = MODEL.files.length < 2;
  byId("file").addEventListener("change", () => go(toLine(Number(inputById("file").value), 1)));
  byId("next-missed").addEventListener("click", goToNextMissedLine);
}
