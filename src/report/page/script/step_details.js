// The details of one step of a test: the state after it, what it covers and, where the test ends badly, why.

/** @type {(step: number, last: number) => HTMLElement} */
function stepButtons(step, last) {
  // A disabled button would lose the focus, so one that leads nowhere is only marked.
  const button = (/** @type {string} */ name, /** @type {string} */ text, /** @type {number} */ to) => {
    const attributes = { id: `${name}-step`, "aria-label": `${name} step`, "aria-disabled": clamped(to, 0, last) === step };
    return html("button", { ...attributes, click: () => adjust(toStep(clamped(to, 0, last))) }, text);
  };
  return html("span.switch", {}, button("first", "«", 0), button("previous", "‹ Back", step - 1), button("next", "Next ›", step + 1), button("last", "»", last));
}

/**
 * What has changed comes first, as a model may have hundreds of variables.
 * @type {(trace: Trace, step: number) => HTMLElement}
 */
function stateSection(trace, step) {
  const { names, processes } = DATA.slots;
  const [now, before] = [stateAfter(trace, step), stateAfter(trace, Math.max(0, step - 1))];
  const nameOf = (/** @type {number} */ slot) => (slot >= processes ? names[slot - processes] : (processes > 1 && MODEL.parts[ELEMENTS[now[slot]].part].name) || "location");
  const valueOf = (/** @type {number} */ slot, /** @type {number} */ value) => {
    if (slot >= processes) return TEXTS[value];
    return processes > 1 ? TEXTS[ELEMENTS[value].label] : ELEMENTS[value].name;
  };
  const entry = (/** @type {number} */ slot) => {
    const [hasChanged, value] = [now[slot] !== before[slot], html("code", {}, valueOf(slot, now[slot]))];
    const earlier = hasChanged && html("span.note", {}, " was ", html("code", {}, valueOf(slot, before[slot])));
    return html(`div.slot.${hasChanged ? "changed" : ""}`, {}, html("code.note", {}, nameOf(slot)), html("span", {}, slot < processes ? link(toElement(now[slot]), value) : value, earlier));
  };
  const slots = range(0, now.length).filter((slot) => slot >= processes || MODEL.parts[ELEMENTS[now[slot]].part].sheet !== null);
  if (slots.length > 12) slots.sort((one, other) => Number(now[other] !== before[other]) - Number(now[one] !== before[one]));
  const title = step === 0 ? "At the start" : isExplained(trace, step) ? "After this step" : "Before this event";
  return html("section", { id: "state" }, html("h3", {}, title), foldedList(slots, entry, 30));
}

/** @type {(walk: Walk, story: Story) => HTMLElement} */
function storySection({ verdict, isShrunk, trace, test }, story) {
  const lacksEvents = !trace || trace.events.length < TESTS[test].events;
  const lines = (/** @type {TextId} */ text) => text > 0 && html("pre", {}, TEXTS[text]);
  return html(
    `section.full.card.${verdict}`,
    { id: "story" },
    html("p", {}, chip(verdict), " ", html("b", {}, TEXTS[story.reason]), !isShrunk && html("span.note", {}, ` ${TEXTS[story.place]}`)),
    !isShrunk && [lacksEvents && lines(story.events), lines(story.model)],
    diagnosis(story),
    lines(story.repeat),
  );
}

/** @type {(scene: Scene, test: number) => Child} */
function coveredByTest({ criterion }, test) {
  const items = itemsOf(criterion).filter((item) => gainsOf(test).has(item));
  const title = `The whole test covers ${counted(items.filter((item) => statusOf(item) === "covered").length, "item")} of ${criterion.name}`;
  return items.length > 0 && section(title, foldedList(items, itemLink, 8));
}

/** @type {(scene: Scene, walk: Walk) => Child} */
function stepDetails(scene, walk) {
  const [{ criterion, step, elements, place }, { trace, story, test, offer }] = [scene, walk];
  if (!trace) {
    return [detailsHeading("test", walk.title), html("div.columns", {}, story && storySection(walk, story), coveredByTest(scene, test))];
  }
  const [last, events, gained] = [trace.steps.length - 1, trace.eventsOfSteps[step], relatedItems(scene)];
  const isAtTheEnd = story && step === failingStep(walk);
  const event = (/** @type {number} */ own) => {
    const { port, time, line } = trace.events[own];
    const remarks = [port && `on ${port}`, time && `at ${time}`, !offer && !DATA.isPlanned && line && `line ${line}`].filter(Boolean);
    return [eventText(trace, own), html("span.note", {}, ` ${remarks.join(", ")}`)];
  };
  const edge = (/** @type {number} */ own) => [html("p", {}, elementLink(criterion, own)), factList(codeFacts(own))];
  const heading = html("h2", {}, html("span.note", {}, `step ${grouped(step)} of ${grouped(last)} in `), html("code", {}, walk.title));
  const toTheEnd = story && !isAtTheEnd && link(toStep(failingStep(walk)), walk.verdict === "fail" ? "Go to the failure" : "Go to where it ends");
  return [
    html("div.tools", {}, stepButtons(step, last), heading, html("span.spring"), toTheEnd),
    html(
      "div.columns",
      {},
      isAtTheEnd && storySection(walk, story),
      stateSection(trace, step),
      step > 0 && section(events.length ? "What happens" : "What happens unseen", foldedList(events, event), elements.map(edge)),
      gained.length > 0 && section("First covered here", foldedList(gained, itemLink, 8)),
      step === 0 && (offer ? html("section", {}, suiteLines(offer, walk.item ?? -1)) : !walk.isShrunk && coveredByTest(scene, test)),
      excerpt(criterion, place),
    ),
  ];
}
