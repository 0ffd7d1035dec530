// Names the opening on the board, picks or draws a ballot, and shows the tree of the first three moves.

import * as api from "./api.js";
import { byId, element, fill, text } from "./dom.js";
import { moverOf } from "./notation.js";
import { fen, practising, state, visit, watch } from "./state.js";
import { loadLink } from "./text.js";
import { capital, count, failure, isExact, meaning, message } from "./words.js";

const STATUSES = { playable: "playable", barred: "barred as lost", outside: "not in the deck" };

let tree = null;

const joined = (parts) => parts.filter(Boolean).join("; ");

function nameOf({ ballot, name }) {
  const number = ballot.startsWith("go-as-you-please") ? "the start" : ballot.replace(":", " ballot ");
  return name ? `${name} (${number})` : capital(number);
}

function provedOf({ result, fen }) {
  if (result === "unknown") return "not solved";
  return `${isExact(result) ? "solved" : "proved"}: ${meaning(result, fen).replace("Draw", "a draw")}`;
}

// On the ballot itself, the verdict says what is proved.
function drawName() {
  const { opening } = state.view.known ?? {};
  if (!state.view.known && state.view.pending) return;
  byId("opening").hidden = !opening;
  if (!opening) return;
  const moves = opening.moves.length > 0 && `${opening.moves.join(" ")}, ${STATUSES[opening.status]}`;
  const proved = !practising() && opening.fen !== state.view.fen && provedOf(opening);
  fill(byId("opening"), text("b", nameOf(opening)), " ", joined([moves, proved]));
}

async function goToOpening(start, moves) {
  await loadLink(new URLSearchParams({ fen: start, moves }), visit());
  byId("board").scrollIntoView({ block: "nearest" });
}

async function choose(query) {
  fill(byId("ballot-error"));
  try {
    const { start, moves } = await api.ballot(query);
    await goToOpening(start, moves);
  } catch (error) {
    fill(byId("ballot-error"), message(capital(error.message)));
  }
}

// The sign is that of a draw, or the first letter of the side that does not lose.
function chip(node) {
  const { result, fen, moves, status, defence, entries } = node;
  const holder = (result === "at-least-draw") === (moverOf(fen) === "black") ? "B" : "W";
  const sign = result === "unknown" ? "" : result === "draw" ? "=" : isExact(result) ? "!" : holder;
  const kind = result === "unknown" ? "open" : isExact(result) ? "solved" : "bounded";
  const best = defence && `${defence} ${result === "win" ? "wins" : "holds"}`;
  const proof = [best, entries && `its proof added ${count(entries, "position")} to the book`];
  const about = joined([moves.join(" "), node.ballot && nameOf(node), STATUSES[status], provedOf(node), ...proof]);
  const onclick = () => goToOpening(tree.fen, moves);
  const attributes = { "data-fen": fen, "aria-label": about, title: about, onclick };
  return element(`button.chip.${kind}.${status ?? "playable"}`, attributes, moves.at(-1), sign && text("b", sign));
}

function tally() {
  const leaves = tree.replies.flatMap(({ replies }) => replies).flatMap(({ replies }) => replies);
  const ballots = [...new Map(leaves.map((leaf) => [leaf.fen, leaf])).values()];
  const playable = ballots.filter(({ status }) => status === "playable");
  const solved = playable.filter(({ result }) => isExact(result)).length;
  const bounded = ballots.filter(({ result }) => result !== "unknown" && !isExact(result)).length;
  const others = `In ${count(bounded, "more opening")}, one side does not lose.`;
  return `Solved: ${solved} of ${count(playable.length, "playable ballot")}. ${others}`;
}

function markCurrent() {
  for (const each of document.querySelectorAll(".chip")) each.ariaCurrent = each.dataset.fen === fen() || null;
}

async function drawTree() {
  if (state.tab !== "openings" || tree) return;
  try {
    tree = await api.openings();
  } catch (error) {
    return fill(byId("opening-tree"), failure(error));
  }
  const row = (second) => text("div.second", chip(second), text("div.thirds", second.replies.map(chip)));
  fill(byId("opening-tally"), tally());
  fill(byId("opening-tree"), tree.replies.map((first) => text("div.first", chip(first), first.replies.map(row))));
  markCurrent();
}

byId("ballot-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const name = byId("ballot").value.trim();
  choose({ name: /^#?\d+$/.test(name) ? `${byId("deck").value}:${name}` : name });
});
byId("draw-ballot").addEventListener("click", () => choose({ draw: byId("deck").value }));

watch(() => [state.view, practising()], drawName);
watch(() => [state.tab], drawTree);
watch(() => [fen()], markCurrent);
