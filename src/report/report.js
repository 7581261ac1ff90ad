"use strict";
const PAGE = 200;
const TONES = ["covered", "possible", "uncovered", "unknown", "infeasible"];
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const tables = all(".items");
const picture = byId("picture");

let rows = [];
let mostShown = PAGE;
// The edge or location that was clicked, as its dataset key and its name.
let picked = null;

function chooseCriterion() {
  const chosen = tables[document.querySelector("[name=criterion]:checked").value];
  tables.forEach((table) => (table.hidden = table !== chosen));
  rows = all("tbody tr", chosen).map((row) => ({
    row,
    status: row.cells[0].className,
    text: [...row.cells].slice(1).map((cell) => cell.textContent).join(" ").toLowerCase(),
  }));
  filterRows();
  if (picture) colourPicture();
}

function filterRows(most = PAGE) {
  mostShown = most;
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const statuses = all("[name=status]:checked").map((box) => box.value);
  const isWanted = ({ row, text }) =>
    picked ? row.dataset[picked.kind] === picked.name : words.every((word) => text.includes(word));
  let matches = 0;
  for (const entry of rows) {
    const isMatch = statuses.includes(entry.status) && isWanted(entry);
    matches += isMatch;
    const hidden = !isMatch || matches > most;
    if (entry.row.hidden !== hidden) entry.row.hidden = hidden;
  }
  byId("shown").textContent = `${matches.toLocaleString("en")} of ${rows.length.toLocaleString("en")} items`;
  byId("more").hidden = matches <= most;
}

// One colour for several statuses. What is infeasible does not count against the rest.
function toneOf(statuses) {
  const feasible = [...statuses].filter((status) => status !== "infeasible");
  if (feasible.length < 2) return feasible[0] ?? [...statuses][0];
  return feasible.includes("covered") || feasible.includes("possible") ? "possible" : "uncovered";
}

function paint(element, tone) {
  element.classList.remove(...TONES);
  if (tone) element.classList.add(tone);
}

function colourPicture() {
  for (const kind of ["edge", "location"]) {
    const statuses = new Map();
    for (const { row, status } of rows) {
      const name = row.dataset[kind];
      statuses.set(name, (statuses.get(name) ?? new Set()).add(status));
    }
    for (const element of all(`[data-${kind}]`, picture)) paint(element, toneOf(statuses.get(element.dataset[kind]) ?? []));
  }
  for (const label of all(".label", picture)) {
    const tones = all("text", label).flatMap((line) => TONES.filter((tone) => line.classList.contains(tone)));
    paint(byId(label.dataset.arrow), toneOf(new Set(tones)));
  }
}

function setUpPicture() {
  const svg = picture.querySelector("svg");
  const { width, height } = svg.viewBox.baseVal;
  const fitting = () => Math.min(1.15, (picture.clientWidth - 4) / width);
  let scale = 1;
  function zoom(wanted) {
    const ratio = Math.min(3, Math.max(0.02, wanted)) / scale;
    const left = (picture.scrollLeft + picture.clientWidth / 2) * ratio - picture.clientWidth / 2;
    const top = (picture.scrollTop + picture.clientHeight / 2) * ratio - picture.clientHeight / 2;
    scale *= ratio;
    svg.setAttribute("width", width * scale);
    svg.setAttribute("height", height * scale);
    picture.scrollTo(left, top);
  }
  function centre(element) {
    const [box, frame] = [element.getBoundingClientRect(), picture.getBoundingClientRect()];
    picture.scrollBy(box.left - frame.left - frame.width / 2, box.top - frame.top - frame.height / 2);
  }
  byId("zoom-in").onclick = () => zoom(scale * 1.4);
  byId("zoom-out").onclick = () => zoom(scale / 1.4);
  byId("zoom-fit").onclick = () => zoom(Math.min(fitting(), (0.7 * innerHeight) / height));
  // Text below this scale cannot be read, so a large model opens at its initial location.
  zoom(Math.max(fitting(), 0.75));
  centre(svg.querySelector(".location"));

  const named = all("[data-edge], [data-location]", picture);
  let lastFound = -1;
  function find(from) {
    const wanted = byId("find").value.toLowerCase();
    const matches = (element) => wanted && element.textContent.toLowerCase().includes(wanted);
    all(".found", picture).forEach((element) => element.classList.remove("found"));
    const later = named.findIndex((element, position) => position >= from && matches(element));
    lastFound = later >= 0 ? later : named.findIndex(matches);
    if (lastFound < 0) return;
    named[lastFound].closest("g").classList.add("found");
    zoom(Math.max(scale, 0.75));
    centre(named[lastFound]);
  }
  byId("find").oninput = () => find(0);
  byId("find").onkeydown = (event) => event.key === "Enter" && find(lastFound + 1);

  picture.onpointermove = (event) => event.buttons === 1 && picture.scrollBy(-event.movementX, -event.movementY);
  for (const [type, isLit] of [["pointerover", true], ["pointerout", false]]) {
    picture.addEventListener(type, (event) => byId(event.target.closest(".label")?.dataset.arrow)?.classList.toggle("lit", isLit));
  }
  picture.onclick = (event) => {
    const { edge, location } = event.target.closest("[data-edge], [data-location]")?.dataset ?? {};
    if (edge === undefined && location === undefined) return;
    picked = { kind: edge === undefined ? "location" : "edge", name: edge ?? location };
    byId("filter").value = picked.name;
    filterRows();
    byId("more").parentElement.scrollIntoView({ block: "nearest" });
  };
  return { zoom, scale: () => scale };
}

all("[name=criterion]").forEach((button) => (button.onchange = chooseCriterion));
all("[name=status]").forEach((box) => (box.onchange = () => filterRows()));
byId("filter").oninput = () => {
  picked = null;
  filterRows();
};
byId("more").onclick = () => filterRows(4 * mostShown);
if (tables.length > 0) chooseCriterion();
const view = picture && setUpPicture();
