// Making elements. A string always becomes a text node, so no text of a user is ever parsed as markup.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * An HTML element. A function among the attributes listens to the event of that name.
 * @param {string} tag Its name, and then its classes, each after a dot.
 * @param {Attributes} attributes
 * @param {Children} children
 */
function html(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  return furnished(document.createElement(name), classes, attributes, children);
}

/**
 * The same for SVG.
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Children} children
 */
function svg(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  return furnished(document.createElementNS("http://www.w3.org/2000/svg", name), classes, attributes, children);
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {string[]} classes
 * @param {Attributes} attributes
 * @param {Children} children
 */
function furnished(element, classes, attributes, children) {
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  fill(element, children);
  return element;
}

/**
 * Replaces the element's children. `false`, `null` and `undefined` are left out.
 * @param {Element} element
 * @param {Children} children
 */
function fill(element, ...children) {
  /** @param {Child} child */
  function add(child) {
    if (Array.isArray(child)) child.forEach(add);
    else if (child !== false && child != null) element.append(child instanceof Node ? child : String(child));
  }
  element.replaceChildren();
  add(children);
}

const NUMBERS = new Intl.NumberFormat("en");

/** @param {number} number */
const grouped = (number) => NUMBERS.format(number);

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(text: string, most: number) => string} */
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** @type {(first: number, count: number) => number[]} */
const range = (first, count) => Array.from({ length: count }, (_, offset) => first + offset);

/** @type {(number: number, least: number, most: number) => number} */
const clamped = (number, least, most) => Math.max(least, Math.min(most, number));

/**
 * A function that works each result out once.
 * @template Key, Value
 * @param {(key: Key) => Value} compute
 * @returns {(key: Key) => Value}
 */
function remembered(compute) {
  const results = new Map();
  return (key) => (results.has(key) ? results : results.set(key, compute(key))).get(key);
}

/**
 * A function that tells whether its arguments differ from those of the call before.
 * @returns {(...values: unknown[]) => boolean}
 */
function changeDetector() {
  /** @type {unknown[] | undefined} */
  let last;
  return (...values) => {
    const hasChanged = values.some((value, position) => !last || value !== last[position]);
    last = values;
    return hasChanged;
  };
}

/**
 * The first entries of a list that may be very long, and a button for more.
 * @template T
 * @param {T[]} entries
 * @param {(entry: T) => Child} show
 * @returns {HTMLElement}
 */
function foldedList(entries, show, first = 12) {
  const list = html("ul.plain");
  /** @param {number} count */
  function unfold(count) {
    const shown = list.children.length;
    list.append(...entries.slice(shown, count).map((entry) => html("li", {}, show(entry))));
    if (count >= entries.length) return;
    const click = () => {
      more.remove();
      unfold(Math.min(4 * count, count + 2000));
      list.children[count].querySelector("a")?.focus();
    };
    const more = html("li", {}, html("button.quiet", { click }, `${grouped(entries.length - count)} more`));
    list.append(more);
  }
  unfold(first);
  return list;
}
