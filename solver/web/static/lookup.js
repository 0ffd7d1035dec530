// Keeps `state.view` up with the board: values first, and then distances, which can take far longer.

import * as api from "./api.js";
import { piecesOf } from "./notation.js";
import { currentView, editing, fen, state, update, watch } from "./state.js";

// An answer that comes sooner replaces the last one in one go, without flicker.
const PATIENCE_MS = 200;
// Up to here, the command that would build a missing table is worth showing.
const BUILDABLE_PIECES = 8;

let lookup = null;

async function lookUp() {
  lookup?.abort();
  const { signal } = (lookup = new AbortController());
  const view = { fen: fen(), position: currentView().position, pending: true };
  const show = () => signal.aborted || update({ view: { ...view } });
  let late = false;
  const timer = setTimeout(() => {
    late = true;
    show();
  }, PATIENCE_MS);
  try {
    view.position = await api.position(view.fen, signal);
    if (late) show();
    const worthAsking = view.position.value || piecesOf(view.fen).size <= BUILDABLE_PIECES;
    if (worthAsking && !editing()) view.answer = await api.probe(view.fen, signal);
  } catch (error) {
    view.error = error;
  }
  clearTimeout(timer);
  view.pending = false;
  show();
}

watch(() => [fen(), editing(), state.steps[0]], lookUp);
watch(
  () => [currentView().pending],
  () => document.querySelector("main").setAttribute("aria-busy", currentView().pending),
);
