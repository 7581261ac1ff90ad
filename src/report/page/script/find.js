// Finding an edge or a location by its name, by the name of an item about it, or by what it does.

/** Each element's texts in lower case: its name, its name without its part's, and all that it says, without spaces. */
const searchTexts = remembered((/** @type {void} */ _) =>
  ELEMENTS.map(({ name, part, label }, element) => {
    const ownName = name.slice(MODEL.parts[part].name && name.startsWith(`${MODEL.parts[part].name}.`) ? MODEL.parts[part].name.length + 1 : 0);
    return [name, ownName, [TEXTS[label], ...factsOf(element).map(([, fact]) => fact)].join("\n").replaceAll(" ", "")].map((text) => text.toLowerCase());
  }),
);

/**
 * The elements that match, with the best first: an exact name, then a name that begins so, and so on.
 * @type {(wanted: string) => number[]}
 */
const matchesOf = remembered((typed) => {
  const wanted = typed.trim();
  if (!wanted) return [];
  const item = ITEMS.names.indexOf(wanted);
  if (item >= 0 && elementsOf(item).length && !ELEMENTS.some(({ name }) => name === wanted)) return elementsOf(item);

  // The terminal writes `edge(a->b)`, and people paste that.
  const [, kind, inner, closing] = /^(edge|location)\((.*?)(\))?$/s.exec(wanted) ?? [];
  const name = inner || wanted;
  const lower = name.toLowerCase();
  const rankOf = (/** @type {number} */ element) => {
    const [full, own, says] = searchTexts()[element];
    const isExact = [ELEMENTS[element].name === name, full === lower, own === lower];
    if (ELEMENTS[element].hidden && MODEL.isGraphwalker) return -1;
    if (inner && kindOf(element) !== kind) return -1;
    if (inner && closing && isExact.includes(true)) return 0;
    return [...isExact, own.startsWith(lower) || full.startsWith(lower), full.includes(lower), says.includes(lower.replaceAll(" ", ""))].indexOf(true);
  };
  const ranked = ELEMENTS.map((_, element) => ({ element, rank: rankOf(element) })).filter(({ element, rank }) => rank >= 0 && !ELEMENTS[element].spare);
  // Among equals a location comes first, as the names of unnamed edges begin with their locations'.
  ranked.sort((one, other) => one.rank - other.rank || Number(one.element < MODEL.edgeCount) - Number(other.element < MODEL.edgeCount));
  return ranked.map(({ element }) => element);
});

/** @param {Scene} scene */
function showFound({ view, element }) {
  const matches = matchesOf(view.find ?? "");
  const position = matches.indexOf(element);
  const count = position >= 0 ? `${grouped(position + 1)} of ${grouped(matches.length)}` : `${matches.length ? grouped(matches.length) : "none"} found`;
  fill(byId("found"), view.find?.trim() ? count : "");
}

function setUpFind() {
  const box = inputById("find");
  box.addEventListener("input", () => {
    const [first] = matchesOf(box.value);
    adjust({ find: box.value, ...(first !== undefined ? toElement(first) : box.value.trim() ? NO_CHOICE : {}) });
  });
  box.addEventListener("keydown", ({ key, shiftKey }) => {
    const matches = matchesOf(box.value);
    if (key !== "Enter" || !matches.length) return;
    const position = matches.indexOf(currentScene().element);
    go(toElement(matches[(shiftKey ? Math.max(position, 0) + matches.length - 1 : position + 1) % matches.length]));
  });
}
