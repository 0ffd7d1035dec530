// Turns clicks, drags and keys on the board into moves, or into edits while a position is set up.

import { movesAlong, squares } from "./board.js";
import { byId } from "./dom.js";
import { SQUARES, cellOf, pathOf } from "./notation.js";
import { carry, paint } from "./setup.js";
import { editing, play, state, update } from "./state.js";

const DRAG_PIXELS = 6;
const DIRECTIONS = { ArrowLeft: [-2, 0], ArrowRight: [2, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const board = byId("board");
const squareOf = (node) => Number(node?.closest(".square")?.dataset.square);

// A jump goes landing by landing. Its last square alone will do if only one route ends there.
function choose(square) {
  const path = [...state.path, square];
  if (state.path.at(-1) === square) return update({ path: [] });
  const along = movesAlong(path);
  const whole = along.find(({ move }) => pathOf(move).length === path.length);
  if (whole) return play(whole.move);
  if (along.length) return update({ path, playing: false });
  const ending = movesAlong(state.path).filter(({ move }) => pathOf(move).at(-1) === square);
  if (state.path.length && ending.length === 1) return play(ending[0].move);
  if (state.path.length && ending.length) return;
  update({ path: movesAlong([square]).length ? [square] : [] });
}

let drag = null;

board.addEventListener("click", (event) => {
  const square = squareOf(event.target);
  // A click with no detail comes from the keyboard, and any other may be the end of a drag.
  if (square && !(event.detail && drag?.moved)) (editing() ? paint : choose)(square);
});

// Squares take the focus from the keyboard alone, so that after a click the arrow keys still step through the line.
board.addEventListener("mousedown", (event) => {
  event.preventDefault();
  document.activeElement.blur();
});

board.addEventListener("pointerdown", (event) => {
  const from = squareOf(event.target);
  const piece = squares.get(from)?.querySelector(".piece");
  const movable = event.button === 0 && piece && (editing() || movesAlong([from]).length);
  drag = movable ? { from, piece, x: event.clientX, y: event.clientY, moved: false } : null;
});

addEventListener("pointermove", (event) => {
  if (!drag?.piece) return;
  const [x, y] = [event.clientX - drag.x, event.clientY - drag.y];
  if (!drag.moved && Math.hypot(x, y) < DRAG_PIXELS) return;
  if (!drag.moved && !editing()) update({ path: [drag.from], playing: false });
  drag.moved = true;
  Object.assign(drag.piece.style, { translate: `${x}px ${y}px`, zIndex: 4 });
});

function drop(event) {
  if (!drag?.piece) return;
  Object.assign(drag.piece.style, { translate: "", zIndex: "" });
  drag.piece = null;
  if (!drag.moved || event.type === "pointercancel") return;
  const under = document.elementFromPoint(event.clientX, event.clientY);
  const to = squareOf(under);
  if (editing()) {
    if (to || !board.contains(under)) carry(drag.from, to);
  } else if (to && to !== drag.from) {
    choose(to);
    // The piece has already travelled.
    for (const animation of board.getAnimations({ subtree: true })) animation.finish();
  }
}
addEventListener("pointerup", drop);
addEventListener("pointercancel", drop);

// Up and down keep to a pair of columns, as only every other square is played on.
board.addEventListener("keydown", (event) => {
  const direction = DIRECTIONS[event.key];
  if (!direction || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [column, row] = cellOf(squareOf(event.target), state.bottom).map((cell, axis) => cell + direction[axis]);
  const reached = SQUARES.find((square) => {
    const [eachColumn, eachRow] = cellOf(square, state.bottom);
    return eachRow === row && eachColumn >> 1 === column >> 1;
  });
  squares.get(reached)?.focus();
});

board.addEventListener("focusin", (event) => {
  for (const button of squares.values()) button.tabIndex = button === event.target ? 0 : -1;
});
