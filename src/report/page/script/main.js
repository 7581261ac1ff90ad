// Draws the page from the view, and connects the controls that belong to no panel.

/** @type {Record<string, {title: string, show: (scene: Scene) => void}>} */
const PANELS = {
  overview: { title: "Overview", show: showOverview },
  items: { title: "Items", show: showItems },
  tests: { title: "Tests", show: showTests },
  source: { title: "Source", show: showSource },
  steps: { title: "Steps", show: showSteps },
};
const TABS = Object.keys(PANELS).filter((tab) => tab !== "source" || DATA.model);
const CRITERION_BUTTONS = /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("[name=criterion]"));

function render() {
  const scene = currentScene();
  CRITERION_BUTTONS.forEach((button, position) => (button.checked = DATA.criteria[position] === scene.criterion));
  for (const [id, text] of Object.entries({ filter: view.filter, "test-filter": view.tests, find: view.find })) {
    if (inputById(id).value !== (text ?? "")) inputById(id).value = text ?? "";
  }
  for (const tab of Object.keys(PANELS)) byId(`${tab}-panel`).hidden = tab !== scene.tab;
  for (const tab of TABS) {
    const isShown = tab === scene.tab;
    Object.assign(byId(`${tab}-tab`), { ariaSelected: String(isShown), tabIndex: isShown ? 0 : -1, hidden: tab === "steps" && !scene.walk });
  }
  byId("browser").parentElement?.classList.toggle("enlarged", Boolean(view.enlarged && DATA.model));
  PANELS[scene.tab].show(scene);
  showDrawing(scene);
  showFound(scene);
  showDetails(scene);
}

/** @param {KeyboardEvent} event */
function onTabKey({ key, altKey }) {
  const [tabs, direction] = [TABS.filter((tab) => !byId(`${tab}-tab`).hidden), { ArrowLeft: -1, ArrowRight: 1 }[key]];
  if (!direction || altKey) return;
  const tab = tabs[(tabs.indexOf(currentScene().tab) + direction + tabs.length) % tabs.length];
  adjust({ tab });
  byId(`${tab}-tab`).focus();
}

/** @param {KeyboardEvent} event */
function onPageKey(event) {
  if (event.target instanceof HTMLInputElement && event.target.type === "search") return;
  if (event.key === "Escape") go(NO_CHOICE);
  if (event.key === "/" && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    inputById("find").select();
    byId("find").focus();
  }
}

function setUp() {
  // The plain summary is for a browser that runs no scripts.
  byId("summary").remove();
  /** @type {HTMLElement} */ (document.querySelector("main")).hidden = false;

  const tabButton = (/** @type {string} */ tab) => {
    return html("button", { id: `${tab}-tab`, role: "tab", "aria-controls": `${tab}-panel`, click: () => go({ tab }), keydown: onTabKey }, PANELS[tab].title);
  };
  fill(byId("tabs"), TABS.map(tabButton));
  CRITERION_BUTTONS.forEach((button, position) => button.addEventListener("change", () => go({ criterion: DATA.criteria[position].name, item: "" })));
  setUpLists();
  setUpSource();
  setUpDrawing();
  setUpFind();
  addEventListener("keydown", onPageKey);
  addEventListener("popstate", readUrl);
  readUrl();
}

setUp();
