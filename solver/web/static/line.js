// The line on the board: its list of moves, the buttons that step through it, and playing it out.

import * as api from "./api.js";
import { byId, element, fill, text } from "./dom.js";
import { continueWith, currentView, editing, fen, goTo, legalMoves, proofOf, state, update, watch } from "./state.js";

const PLY_MS = 650;

let playback = null;
let timer = null;

// Plays the moves, or else the tables' best line, one by one.
export async function playOut(moves = null) {
  stop();
  const { signal } = (playback = new AbortController());
  const from = fen();
  update({ playing: true, path: [], preview: null });
  try {
    continueWith(await api.steps(from, moves ?? (await api.bestLine(from, signal)), signal));
    advance();
  } catch (error) {
    if (!signal.aborted) update({ playing: false, view: { ...state.view, error } });
  }
}

function advance() {
  goTo(state.index + 1, state.index + 2 < state.steps.length);
  if (state.playing) timer = setTimeout(advance, PLY_MS);
}

function stop() {
  playback?.abort();
  clearTimeout(timer);
}

function drawHistory() {
  const plies = state.steps.slice(1).map(({ move }, ply) =>
    element(
      "button.ply",
      { "data-key": ply, "aria-current": ply + 1 === state.index ? "step" : null, onclick: () => goTo(ply + 1) },
      ply % 2 === 0 && text("small", `${ply / 2 + 1}. `),
      move,
    ),
  );
  const strip = byId("history");
  fill(strip, plies, !plies.length && !editing() && text("p.hint", "Move a piece, or choose a move from the list."));
  const current = plies[state.index - 1];
  const left = current ? current.offsetLeft - strip.scrollLeft : -1;
  if (left < 0 || left + current.offsetWidth > strip.clientWidth) {
    strip.scrollLeft = current ? current.offsetLeft - strip.clientWidth / 2 : 0;
  }
}

// A disabled button would drop the keyboard's focus.
function drawControls() {
  const [atStart, atEnd] = [state.index === 0, state.index === state.steps.length - 1];
  const idle = { first: atStart, back: atStart, forward: atEnd, last: atEnd };
  for (const [id, isIdle] of Object.entries(idle)) byId(id).setAttribute("aria-disabled", isIdle);
  byId("play-out").textContent = state.playing ? "Pause" : "Play it out";
  if (state.playing || !currentView().pending) byId("play-out").setAttribute("aria-disabled", !canToggle());
}

const provedLine = () => (currentView().position?.value ? null : (proofOf(fen())?.line ?? []));
const canToggle = () => state.playing || (legalMoves().length > 0 && provedLine()?.length !== 0);

byId("first").addEventListener("click", () => goTo(0));
byId("back").addEventListener("click", () => goTo(state.index - 1));
byId("forward").addEventListener("click", () => goTo(state.index + 1));
byId("last").addEventListener("click", () => goTo(Infinity));
byId("flip").addEventListener("click", () => update({ bottom: state.bottom === "white" ? "black" : "white" }));
byId("play-out").addEventListener("click", () => {
  if (state.playing) return update({ playing: false });
  if (!canToggle()) return;
  playOut(provedLine());
  if (editing()) update({ tab: "moves" });
});

watch(
  () => [state.playing],
  () => state.playing || stop(),
);
watch(() => [state.steps, state.index, editing()], drawHistory);
watch(() => [state.steps, state.index, state.playing, state.view, state.proofs, state.report], drawControls);
