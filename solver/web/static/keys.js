// The tabs, and the keys that work anywhere on the page.

import { byId } from "./dom.js";
import { currentView, editing, play, state, update, watch } from "./state.js";

const tabs = [...document.querySelectorAll("[role=tab]")];
const panelOf = (tab) => tab.getAttribute("aria-controls");

const press = (id) => () => byId(id).click();
const ACTIONS = {
  ArrowLeft: press("back"),
  ArrowRight: press("forward"),
  Home: press("first"),
  End: press("last"),
  Escape: () => update({ path: [], playing: false }),
  f: press("flip"),
  p: press("play-out"),
  b: () => editing() || play(currentView().answer?.moves[0]?.move),
  m: () => {
    if (state.tab !== "campaigns") update({ tab: "moves" });
    byId(state.tab).querySelector(".move")?.focus();
  },
};

// The neighbour of the event's target in the direction of its key, going round at the ends.
function neighbour(event, controls, back, forward) {
  const step = { [back]: -1, [forward]: 1 }[event.key];
  const index = controls.indexOf(event.target);
  return step && index >= 0 ? controls.at((index + step) % controls.length) : null;
}

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea, select") || (event.target.matches("input") && event.key.length > 1)) return;
  const tab = neighbour(event, tabs, "ArrowLeft", "ArrowRight");
  const row = neighbour(event, [...byId(state.tab).querySelectorAll(".move")], "ArrowUp", "ArrowDown");
  const action = ACTIONS[event.key] ?? ACTIONS[event.key.toLowerCase()];
  if (!tab && !row && !action) return;
  event.preventDefault();
  if (tab) tab.click();
  if (tab || row) (tab || row).focus();
  else action();
});

for (const tab of tabs) tab.addEventListener("click", () => update({ tab: panelOf(tab), path: [], preview: null }));

watch(
  () => [state.tab],
  () => {
    for (const tab of tabs) {
      const selected = panelOf(tab) === state.tab;
      tab.setAttribute("aria-selected", selected);
      tab.tabIndex = selected ? 0 : -1;
      byId(panelOf(tab)).hidden = !selected;
    }
  },
);
