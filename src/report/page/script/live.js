
// The page of a running monitor reloads itself. The view is in the URL, and the history's state carries over the rest:
// the focus, the zoom, what is unfolded, and how far each part is scrolled.

const RELOAD_MS = 2000;
/** A key that is pressed during a reload is lost, so a reader who may go on typing gets longer. */
const RELOAD_MS_IN_A_BOX = 10_000;
const SCROLLERS = [document.documentElement, ...["picture", "details", "overview-panel", "items", "tests", "source", "steps", "sequence"].map(byId)];
let reloadTimer = 0;

/** @returns {HTMLDetailsElement[]} */
const folds = () => [...document.querySelectorAll("details")];

function reloadLater() {
  clearTimeout(reloadTimer);
  reloadTimer = setTimeout(() => {
    // A reload would drop the text that the reader is about to copy.
    if (!getSelection()?.isCollapsed) return reloadLater();
    const scrolled = SCROLLERS.map(({ scrollLeft, scrollTop }) => [scrollLeft, scrollTop]);
    const unfolded = folds().map(({ open }) => open);
    history.replaceState({ focused: document.activeElement?.id, scale: viewport.scale, scrolled, unfolded }, "", fragmentOf(view));
    location.reload();
  }, document.activeElement?.matches("[type=search]") ? RELOAD_MS_IN_A_BOX : RELOAD_MS);
}

if (history.state?.scrolled) {
  const { focused, scale, scrolled, unfolded } = history.state;
  folds().forEach((fold, position) => (fold.open = Boolean(unfolded[position])));
  const control = document.getElementById(focused);
  control?.focus({ preventScroll: true });
  if (control instanceof HTMLInputElement && control.type === "search") control.setSelectionRange(control.value.length, control.value.length);
  viewport.zoom(scale);
  SCROLLERS.forEach((element, position) => element.scrollTo(scrolled[position][0], scrolled[position][1]));
}
for (const type of ["keydown", "pointerdown", "wheel", "focusin"]) addEventListener(type, reloadLater, { passive: true });
reloadLater();
