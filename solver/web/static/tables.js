// What the tables hold.

import * as api from "./api.js";
import { byId, element, fill, share, text } from "./dom.js";
import { state, watch } from "./state.js";
import { count, failure, message, rounded, size } from "./words.js";

const VALUES = ["win", "draw", "loss"];

const piecesIn = (table) => table.mover_men + table.mover_kings + table.other_men + table.other_kings;
const total = (tables, key) => tables.reduce((sum, table) => sum + table[key], 0);
const part = (tables, value) => total(tables, value) / total(tables, "positions");
const material = (men, kings) =>
  [kings && count(kings, "king"), men && count(men, "man", "men")].filter(Boolean).join(", ");

// Only none is 0%, and only all is 100%.
function percent(fraction) {
  const whole = Math.round(100 * fraction);
  return whole === 0 && fraction > 0 ? "<1%" : whole === 100 && fraction < 1 ? ">99%" : `${whole}%`;
}

function group(pieces, tables) {
  const rows = tables.map((table) =>
    element(
      "tr",
      { title: `${table.name}: ${count(table.positions, "position")}, ${size(table.bytes)}` },
      text("td", material(table.mover_men, table.mover_kings)),
      text("td", material(table.other_men, table.other_kings)),
      VALUES.map((value) => text("td", percent(part([table], value)))),
    ),
  );
  const heads = ["To move", "Against", "Win", "Draw", "Loss"].map((name) => element("th", { scope: "col" }, name));
  const summary = text(
    "summary",
    text("b", `${pieces} pieces`),
    text("span.small", `${rounded(total(tables, "positions"))} positions, ${size(total(tables, "bytes"))}`),
    text("span.stack", VALUES.map((value) => share(`i.${value}`, part(tables, value)))),
    text("span.small.shares", VALUES.map((value) => text("span", `${percent(part(tables, value))} ${value}`))),
  );
  return text("details", summary, text("table", text("thead", text("tr", heads)), text("tbody", rows)));
}

async function draw() {
  try {
    const { rules, tables } = await api.tables();
    const counts = [...new Set(tables.map(piecesIn))];
    const reach = tables.length ? `tables of up to ${Math.max(...counts)} pieces` : "no tables yet";
    byId("reach").textContent = `${rules === "english" ? "English checkers" : "Crown-and-continue rules"}, ${reach}`;
    const overview = tables.length
      ? `${count(tables.length, "table")} hold ${count(total(tables, "positions"), "position")} in ` +
        `${size(total(tables, "bytes"))}. Values are for the side to move.`
      : "There are no tables yet. `crownhead build --pieces 6` makes some.";
    const groups = counts.map((pieces) => group(pieces, tables.filter((table) => piecesIn(table) === pieces)));
    fill(byId("tables"), text("p.hint", message(overview)), groups);
  } catch (error) {
    fill(byId("tables"), failure(error));
  }
}

draw();
watch(
  () => [state.tab],
  () => state.tab === "tables" && draw(),
);
