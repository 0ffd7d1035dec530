// Proofs beyond the tables. One goes on while the board shows other positions.

import * as api from "./api.js";
import { byId, element, fill, text } from "./dom.js";
import { moverOf } from "./notation.js";
import { fen, state, strength, update, watch } from "./state.js";
import { capital, duration, failure, isExact, meaning, rounded, signed } from "./words.js";

const TICK_MS = 250;

let running = null;
let failed = null;

async function prove() {
  const seconds = Number(byId("proof-time").value);
  const bar = element("progress", { max: seconds, value: 0, "aria-label": "Time spent" });
  const ticker = setInterval(() => (bar.value += TICK_MS / 1000), TICK_MS);
  const attempt = (running = { fen: fen(), control: new AbortController(), bar });
  failed = null;
  draw();
  try {
    const proof = await api.prove(attempt.fen, seconds, attempt.control.signal);
    const known = state.proofs[proof.fen]?.result;
    if (strength(proof.result) >= strength(known)) update({ proofs: { ...state.proofs, [proof.fen]: proof } });
  } catch (error) {
    if (!attempt.control.signal.aborted) failed = { fen: attempt.fen, error };
  }
  clearInterval(ticker);
  running = null;
  draw();
}

export const lineOf = (moves) => text("p.line", moves.map((move) => [text("span", move), " "]));
export const claimOf = ({ fen, result, move }) => text("p.claim", meaning(result, fen), move && `, with ${move}`);
export const provedBox = (...children) => text("div.proved", text("h3", "Proved"), children);
export const estimateBox = (...children) => text("div.estimate", text("h3", "Estimate, not a proof"), children);

function findings(proof) {
  const { fen, result, line, nodes, seconds, estimate } = proof;
  const claim = claimOf(proof);
  const work = text("p.small", `${rounded(nodes)} positions searched in ${duration(seconds)}`);
  return [
    result === "unknown" ? text("div", claim, work) : provedBox(claim, line.length > 1 && lineOf(line), work),
    !isExact(result) &&
      estimateBox(
        text("p", `${signed(estimate.score)} for ${capital(moverOf(fen))}`, estimate.move && `, best ${estimate.move}`),
        text("p.small", "From −1, surely lost, to +1, surely won"),
      ),
  ];
}

function draw() {
  const { fen, position } = state.view;
  const proof = state.proofs[fen];
  const beyond = Boolean(position) && !position.value;
  byId("proving").hidden = !beyond && !running;
  byId("prove").textContent = running ? "Stop" : "Prove";
  byId("proof-time").disabled = Boolean(running);
  fill(
    byId("proof"),
    running && [text("p.small", running.fen === fen ? "Proving…" : `Proving ${running.fen}…`), running.bar],
    failed && failed.fen === fen && failure(failed.error),
    beyond && proof && findings(proof),
  );
}

byId("prove").addEventListener("click", () => (running ? running.control.abort() : prove()));
watch(() => [state.view], draw);
