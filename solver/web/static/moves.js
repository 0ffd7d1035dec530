// The list of moves, best first.

import { byId, element, fill, share, text } from "./dom.js";
import { play, proofOf, state, update, watch } from "./state.js";
import { badge, capital, failure, message, plies } from "./words.js";

const ORDER = ["win", "at-least-draw", "draw", "unknown", "at-most-draw", "loss"];

export const rankOf = (result) => ORDER.indexOf(result);
const byValue = (one, other) => rankOf(one.value) - rankOf(other.value);

// A row that plays its move, and shows it as an arrow while the pointer or the focus is on it.
export function moveRow(move, ...cells) {
  const show = ({ target }) => target.matches(":hover, :focus-visible") && update({ preview: move });
  const hide = () => state.preview === move && update({ preview: null });
  const listeners = { onclick: () => play(move), onpointerenter: show, onfocus: show, onpointerleave: hide };
  const row = element("button.move", { "data-key": move, ...listeners }, text("span.name", move), cells);
  // A row also loses the focus by being replaced, in the middle of an update.
  row.addEventListener("blur", () => queueMicrotask(hide));
  return row;
}

function rows(moves) {
  const longest = Math.max(...moves.map(({ conversion }) => conversion ?? 0));
  return moves.map(({ move, value, conversion }) =>
    moveRow(
      move,
      conversion && text(`span.bar.${value}`, share("i", conversion / longest)),
      conversion && text("span.distance", plies(conversion)),
      badge(value),
    ),
  );
}

// The proof's own move achieves its result, and no move is worth more than the position.
function proved(move, proof) {
  if (proof?.move === move) return proof.result;
  return { loss: "loss", draw: "at-most-draw", "at-most-draw": "at-most-draw" }[proof?.result] ?? "unknown";
}

function draw() {
  const { fen, position, answer, error, pending } = state.view;
  const known = ({ move, value }) => ({ move, value: value ?? proved(move, proofOf(fen)) });
  const moves = answer?.moves ?? (position?.moves ?? []).map(known).sort(byValue);
  fill(
    byId("move-list"),
    error && (error.status === 404 ? text("p.hint", message(capital(error.message))) : failure(error)),
    pending && position?.value && text("p.hint", "Counting distances. With many kings, this takes a while."),
    position && !moves.length && text("p.hint", "The game is over."),
    text("div.rows", rows(moves)),
    answer?.note && text("p.hint", `${capital(answer.note)}.`),
    moves.some(({ conversion }) => conversion) &&
      text("p.hint", "Plies count to the conversion: the next capture or man move."),
  );
}

watch(() => [state.view, state.proofs, state.report], draw);
