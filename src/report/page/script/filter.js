// What the filters of items and tests match. A term matches whole words, so `t1` is not found in `t10`, nor `REQ-1` in
// `REQ-1.2`.

/**
 * @param {string} term `*` in it stands for any characters.
 * @param {boolean} isWhole Whether it must neither begin nor end within a word.
 */
function patternOf(term, isWhole) {
  const inner = term.split("*").filter(Boolean).map((piece) => piece.replace(/[\\^$.|?+()[\]{}]/g, "\\$&"));
  const word = "[\\p{L}\\p{N}_]";
  const before = isWhole && new RegExp(`^${word}`, "u").test(term) ? `(?<!${word})` : "";
  const after = isWhole && new RegExp(`${word}$`, "u").test(term) ? `(?!${word}|(?<=\\d)\\.\\d)` : "";
  // The pieces are sought one after the other, as one expression for all could take exponential time.
  const pieces = inner.map((piece, at) => new RegExp((at ? "" : before) + piece + (at === inner.length - 1 ? after : ""), "giu"));
  /** @param {string} text */
  return (text) => {
    let from = 0;
    return pieces.every((piece) => {
      piece.lastIndex = from;
      const isFound = piece.test(text);
      from = piece.lastIndex;
      return isFound;
    });
  };
}

/**
 * Keeps the entries that match every term. A term that is no whole word anywhere may match a part of one, so that the
 * list does not run empty while a word is being typed.
 * @param {number[]} entries
 * @param {string} terms
 * @param {(term: string, isWhole: boolean) => (entry: number) => boolean} matcher
 */
function filtered(entries, terms, matcher) {
  let [kept, isLoose] = [entries, false];
  for (const term of terms.split(/\s+/).filter(Boolean)) {
    const whole = matcher(term, true);
    const hasWhole = entries.some(whole);
    kept = kept.filter(hasWhole ? whole : matcher(term, false));
    isLoose ||= !hasWhole;
  }
  return { kept, remark: isLoose && kept.length ? ", by parts of words" : "" };
}

/** An edge's input, channel and outputs. */
const actionsOf = remembered((/** @type {number} */ element) => {
  return factsOf(element).filter(([name]) => ["input", "sync", "output", "tags"].includes(name)).map(([, fact]) => fact).join("\n");
});

/**
 * An item matches by its name, by the actions and tags of its edges, and by the name of any test that covers it.
 * @param {string} term
 * @param {boolean} isWhole
 */
function itemMatcher(term, isWhole) {
  const matches = patternOf(term, isWhole);
  const isTest = term.includes("*") ? matches : (/** @type {string} */ name) => name.toLowerCase() === term.toLowerCase();
  const covered = new Set();
  TESTS.forEach(({ name }, test) => isTest(name) && gainsOf(test).forEach((_, item) => covered.add(item)));
  const hasAction = remembered((/** @type {number} */ element) => matches(actionsOf(element)));
  // `input(coin)` is about edges that have other actions too, but it is not about those actions.
  const namesAnAction = (/** @type {number} */ item) => /^(input|output|tag|value)\(/.test(ITEMS.names[item]);
  return (/** @type {number} */ item) => covered.has(item) || matches(ITEMS.names[item]) || (elementsOf(item).some(hasAction) && !namesAnAction(item));
}

/**
 * @param {string} term
 * @param {boolean} isWhole
 */
function testMatcher(term, isWhole) {
  const matches = patternOf(term, isWhole);
  return (/** @type {number} */ test) => matches(TESTS[test].name) || matches(verdictOf(test));
}
