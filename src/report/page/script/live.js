
// The page of a running monitor reloads itself. The view is in the URL, and the history's state carries over the rest:
// the focus, the zoom, and how far each part is scrolled.

const RELOAD_MS = 2000;
const SCROLLERS = [document.documentElement, ...["picture", "details", "overview-panel", "items", "tests", "source", "steps", "sequence"].map(byId)];
let reloadTimer = 0;

function reloadLater() {
  clearTimeout(reloadTimer);
  reloadTimer = setTimeout(() => {
    // A reload would drop the text that the reader is about to copy.
    if (!getSelection()?.isCollapsed) return reloadLater();
    const scrolled = SCROLLERS.map(({ scrollLeft, scrollTop }) => [scrollLeft, scrollTop]);
    history.replaceState({ focused: document.activeElement?.id, scale: viewport.scale, scrolled }, "", fragmentOf(view));
    location.reload();
  }, RELOAD_MS);
}

if (history.state?.scrolled) {
  const { focused, scale, scrolled } = history.state;
  const control = document.getElementById(focused);
  control?.focus({ preventScroll: true });
  if (control instanceof HTMLInputElement && control.type === "search") control.setSelectionRange(control.value.length, control.value.length);
  viewport.zoom(scale);
  SCROLLERS.forEach((element, position) => element.scrollTo(scrolled[position][0], scrolled[position][1]));
}
for (const type of ["keydown", "pointerdown", "wheel"]) addEventListener(type, reloadLater, { passive: true });
reloadLater();
