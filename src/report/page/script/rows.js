// A list of any length. Its rows have one height, and only those in view exist.

/** The rows beyond each end of the view, so that scrolling shows no gap. */
const SPARE_ROWS = 8;

class Rows {
  count = 0;
  height = 26;
  /** The row that the keyboard is on. */
  cursor = -1;
  /** @type {(row: number) => HTMLElement} */
  makeRow = () => html("div");

  /**
   * @param {HTMLElement} frame
   * @param {(row: number) => void} onOpen For a click or Enter.
   * @param {(row: number) => void} [onMove] For an arrow key.
   */
  constructor(frame, onOpen, onMove) {
    this.frame = frame;
    this.body = html("div.rows-body", { role: "presentation" });
    /** It stays at the top while the rows scroll. */
    this.head = html("div.rows-head", { "aria-hidden": "true" });
    frame.classList.add("rows");
    frame.tabIndex = 0;
    frame.role = "listbox";
    frame.append(this.head, this.body);

    frame.addEventListener("scroll", () => this.scrolled());
    new ResizeObserver(() => this.scrolled()).observe(frame);
    frame.addEventListener("click", ({ target }) => {
      const row = /** @type {HTMLElement} */ (target).closest("[data-row]")?.getAttribute("data-row");
      // A drag selects text, and chooses nothing.
      if (row == null || !getSelection()?.isCollapsed) return;
      this.cursor = Number(row);
      onOpen(this.cursor);
    });
    frame.addEventListener("keydown", (event) => {
      const row = this.rowForKey(event.key);
      if (row === undefined || event.altKey || event.ctrlKey || event.metaKey || this.count === 0) return;
      event.preventDefault();
      this.cursor = clamped(row, 0, this.count - 1);
      this.reveal(this.cursor, "nearest");
      (event.key === "Enter" ? onOpen : onMove)?.(this.cursor);
      this.draw();
    });
  }

  /** @param {string} key */
  rowForKey(key) {
    const page = Math.max(1, Math.floor(this.frame.clientHeight / this.height) - 1);
    /** @type {Record<string, number>} */
    const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity, Enter: 0 };
    return key in moves ? this.cursor + moves[key] : undefined;
  }

  /**
   * @param {number} count
   * @param {(row: number) => HTMLElement} makeRow
   */
  show(count, makeRow, height = 26) {
    Object.assign(this, { count, makeRow, height, cursor: Math.min(this.cursor, count - 1) });
    this.body.style.height = `${count * height}px`;
    this.draw();
  }

  /**
   * Scrolls to a row that is out of view.
   * @param {number} row
   * @param {"nearest" | "centre"} where
   */
  reveal(row, where = "centre") {
    const room = this.frame.clientHeight - this.head.offsetHeight - this.height;
    const [top, seen] = [row * this.height, this.frame.scrollTop];
    if (row < 0 || (top >= seen && top <= seen + room)) return;
    this.frame.scrollTop = where === "centre" ? top - room / 3 : clamped(seen, top - room, top);
    this.draw();
  }

  window() {
    const first = Math.max(0, Math.floor(this.frame.scrollTop / this.height) - SPARE_ROWS);
    const count = Math.ceil(this.frame.clientHeight / this.height) + 2 * SPARE_ROWS;
    return { first, count: clamped(this.count - first, 0, count) };
  }

  hasMoved = changeDetector();

  scrolled() {
    const { first, count } = this.window();
    if (this.hasMoved(first, count)) this.draw();
  }

  draw() {
    const { first, count } = this.window();
    this.hasMoved(first, count);
    const rows = range(first, count).map((row) => {
      const element = this.makeRow(row);
      element.classList.add("row");
      element.classList.toggle("cursor", row === this.cursor);
      Object.assign(element, { id: `${this.frame.id}-${row}`, role: "option", ariaSetSize: this.count, ariaPosInSet: row + 1 });
      element.dataset.row = String(row);
      element.style.height = `${this.height}px`;
      return element;
    });
    this.body.style.paddingTop = `${first * this.height}px`;
    fill(this.body, rows);
    if (this.cursor >= first && this.cursor < first + count) this.frame.setAttribute("aria-activedescendant", `${this.frame.id}-${this.cursor}`);
    else this.frame.removeAttribute("aria-activedescendant");
  }
}

/** @type {(isChosen: boolean, isRelated?: boolean) => Attributes} */
const selection = (isChosen, isRelated = false) => ({ "aria-selected": String(isChosen), "data-related": isRelated && !isChosen && "" });
