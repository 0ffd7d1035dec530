// All that the page shows. Parts change it through `update`, and follow it through `watch`.

export const state = {
  // The line on the board: its start, then each move with the position that it reaches.
  steps: [{ move: null, fen: "W:W:B" }],
  index: 0,
  bottom: "white",
  tab: "moves",
  // What the server has said of a position: { fen, position, answer, error, pending }. It can lag behind the board.
  view: { pending: true },
  // The squares chosen so far for a move, and the move that the pointer or the focus rests on.
  path: [],
  preview: null,
  playing: false,
  // The name of the chosen campaign, and its latest report.
  campaign: null,
  report: null,
  // The best proof so far of each FEN.
  proofs: {},
};

export const fen = () => state.steps[state.index].fen;
export const editing = () => state.tab === "setup";
export const currentView = () => (state.view.fen === fen() ? state.view : { pending: true });
export const legalMoves = () => currentView().position?.moves ?? [];

export const strength = (result = "unknown") => (result === "unknown" ? 0 : result.startsWith("at-") ? 1 : 2);

// The search's proof or the campaign's report, whichever proves more. Both have result, move and line.
export function proofOf(fen) {
  const [proof, report] = [state.proofs[fen], state.report?.fen === fen ? state.report : undefined];
  return strength(report?.result) > strength(proof?.result) ? report : proof;
}

const watchers = [];

// Calls `react` after each update that changes one of the values that `select` lists.
export function watch(select, react) {
  watchers.push({ select, react, seen: null });
}

export function update(changes) {
  Object.assign(state, changes);
  for (const watcher of watchers) {
    const values = watcher.select();
    if (watcher.seen?.every((value, index) => value === values[index])) continue;
    watcher.seen = values;
    watcher.react();
  }
}

// What belongs to one position, and must not outlast it.
const SETTLED = { path: [], preview: null, playing: false };

export function start(fen, moves = [], index = 0) {
  update({ ...SETTLED, steps: [{ move: null, fen }, ...moves], index });
}

export function goTo(index, playing = false) {
  update({ ...SETTLED, playing, index: Math.max(0, Math.min(index, state.steps.length - 1)) });
}

export function continueWith(moves) {
  update({ steps: [...state.steps.slice(0, state.index + 1), ...moves] });
}

// The rest of the line stays if the move is its next one.
export function play(move) {
  const step = legalMoves().find((each) => each.move === move);
  if (!step) return;
  if (state.steps[state.index + 1]?.move !== move) continueWith([{ move, fen: step.fen }]);
  goTo(state.index + 1);
}
