// Zooming and panning a picture. The frame scrolls as any other, so the wheel and a finger work by themselves.

const SCALES = { least: 0.02, readable: 0.55, natural: 1.15, most: 3 };
/** A pointer that moves farther than this while it is down drags, and does not click. */
const DRAG_PIXELS = 4;

class Viewport {
  scale = 1;
  /** @type {SVGSVGElement | null} */
  picture = null;
  /** Whether the last press of the pointer has become a drag. */
  hasDragged = false;

  /** @param {HTMLElement} frame */
  constructor(frame) {
    this.frame = frame;
    frame.addEventListener("pointerdown", (event) => this.drag(event));
    const wheel = (/** @type {WheelEvent} */ event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const { left, top } = frame.getBoundingClientRect();
      this.zoom(this.scale * Math.exp(-clamped(event.deltaY, -40, 40) / 150), event.clientX - left, event.clientY - top);
    };
    frame.addEventListener("wheel", wheel, { passive: false });
  }

  /** @param {PointerEvent} press */
  drag(press) {
    this.hasDragged = false;
    // A press on a scroll bar has the frame itself as its target, beyond its content.
    const isOnBar = press.target === this.frame && (press.offsetX >= this.frame.clientWidth || press.offsetY >= this.frame.clientHeight);
    if (press.pointerType !== "mouse" || press.button !== 0 || isOnBar) return;
    const [{ scrollLeft, scrollTop }, end] = [this.frame, new AbortController()];
    const move = (/** @type {PointerEvent} */ { clientX, clientY }) => {
      const [across, down] = [clientX - press.clientX, clientY - press.clientY];
      this.hasDragged ||= Math.hypot(across, down) > DRAG_PIXELS;
      if (this.hasDragged) this.frame.scrollTo(scrollLeft - across, scrollTop - down);
    };
    addEventListener("pointermove", move, { signal: end.signal });
    addEventListener("pointerup", () => end.abort(), { signal: end.signal });
  }

  /**
   * Shows all of a picture, or else as much as can still be read.
   * @param {SVGSVGElement} picture
   */
  show(picture) {
    this.picture = picture;
    this.frame.replaceChildren(picture);
    const fitting = this.fittingScale(picture.viewBox.baseVal);
    const byWidth = this.fittingScale({ width: picture.viewBox.baseVal.width, height: 1 });
    this.zoom(fitting >= SCALES.readable ? fitting : clamped(byWidth, 0.7, 0.9));
  }

  /** @param {{width: number, height: number}} size */
  fittingScale({ width, height }) {
    return Math.min(SCALES.natural, (this.frame.offsetWidth - 18) / width, (this.frame.offsetHeight - 6) / height);
  }

  /** @param {SVGGraphicsElement | null} [part] */
  fit(part) {
    if (!this.picture) return;
    this.zoom(this.fittingScale(part?.getBBox() ?? this.picture.viewBox.baseVal) * (part ? 0.97 : 1));
    if (part) this.centre(part);
  }

  /**
   * The point at `x` and `y` in the frame stays where it is.
   * @param {number} wanted
   */
  zoom(wanted, x = this.frame.clientWidth / 2, y = this.frame.clientHeight / 2) {
    if (!this.picture) return;
    const [scale, { width, height }] = [clamped(wanted, SCALES.least, SCALES.most), this.picture.viewBox.baseVal];
    const [left, top] = [(this.frame.scrollLeft + x) * (scale / this.scale) - x, (this.frame.scrollTop + y) * (scale / this.scale) - y];
    this.scale = scale;
    this.picture.setAttribute("width", String(width * scale));
    this.picture.setAttribute("height", String(height * scale));
    this.frame.scrollTo(left, top);
  }

  /** @param {Element} shape */
  centre(shape) {
    const [box, frame] = [shape.getBoundingClientRect(), this.frame.getBoundingClientRect()];
    this.frame.scrollBy(box.left + box.width / 2 - frame.left - this.frame.clientWidth / 2, box.top + box.height / 2 - frame.top - this.frame.clientHeight / 2);
  }

  /**
   * Scrolls to a shape, unless it is in view.
   * @param {Element} shape
   */
  reveal(shape) {
    const [box, { left, top }] = [shape.getBoundingClientRect(), this.frame.getBoundingClientRect()];
    const isInView = box.left >= left && box.top >= top && box.right <= left + this.frame.clientWidth && box.bottom <= top + this.frame.clientHeight;
    if (!isInView) this.centre(shape);
  }
}
