// The headline: who wins, and how that is known.

import { byId, element, fill, text } from "./dom.js";
import { moverOf, piecesOf } from "./notation.js";
import { proofOf, state, watch } from "./state.js";
import { SIGNS, capital, meaning, plies } from "./words.js";

// [result, headline, detail]
function verdict({ fen, position, answer, error, pending }) {
  if (!piecesOf(fen).size) return ["unknown", "An empty board", "Put some pieces on it"];
  if (!position && pending) return ["unknown", "Looking it up…", ""];
  if (!position) return ["unknown", error.status === 400 ? "Not a position" : "No answer", error.message];
  const mover = capital(moverOf(fen));
  const { value, moves } = position;
  if (value) {
    const distance = answer?.conversion ? `, conversion in ${plies(answer.conversion)}` : "";
    return [value, meaning(value, fen), moves.length ? `${mover} to move${distance}` : `${mover} has no move`];
  }
  const result = proofOf(fen)?.result ?? "unknown";
  if (result !== "unknown") return [result, meaning(result, fen), `${mover} to move, proved by search`];
  return [result, "Beyond the tables", `${mover} to move, ${piecesOf(fen).size} pieces`];
}

function draw() {
  if (!state.view.fen) return;
  const [result, headline, detail] = verdict(state.view);
  byId("verdict").className = result;
  const sign = element("b", { "aria-hidden": true }, SIGNS[result]);
  fill(byId("verdict"), sign, text("div", text("h2", headline), text("p", detail)));
}

watch(() => [state.view, state.proofs, state.report], draw);
