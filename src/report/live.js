// The page of a running monitor reloads itself. What its reader has chosen is carried over in the history's state.
const RELOAD_MS = 2000;
const controls = all("input");
const scrollers = [document.scrollingElement, picture, byId("stories")];
const titleOf = (story) => story.querySelector("summary").textContent;

function save() {
  const state = {
    controls: controls.map(({ value, checked }) => ({ value, checked })),
    focused: controls.indexOf(document.activeElement),
    stories: new Map(all("details").map((story) => [titleOf(story), story.open])),
    scrolled: scrollers.map((element) => [element?.scrollLeft ?? 0, element?.scrollTop ?? 0]),
    scale: view?.scale(),
    picked,
    mostShown,
  };
  history.replaceState(state, "");
}

function restore(state) {
  controls.forEach((control, position) => Object.assign(control, state.controls[position]));
  controls[state.focused]?.focus({ preventScroll: true });
  all("details").forEach((story) => (story.open = state.stories.get(titleOf(story)) ?? story.open));
  picked = state.picked;
  if (tables.length > 0) chooseCriterion();
  filterRows(state.mostShown);
  view?.zoom(state.scale);
  scrollers.forEach((element, position) => element?.scrollTo(...state.scrolled[position]));
}

let timer;
function reloadLater() {
  clearTimeout(timer);
  timer = setTimeout(() => {
    // A reload would drop the text that the reader is about to copy.
    if (!getSelection().isCollapsed) return reloadLater();
    save();
    location.reload();
  }, RELOAD_MS);
}

// A monitor that was started anew may have other criteria.
if (history.state?.controls.length === controls.length) restore(history.state);
for (const type of ["keydown", "pointerdown", "wheel"]) addEventListener(type, reloadLater, { passive: true });
reloadLater();
