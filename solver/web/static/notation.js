// Canonical FEN and moves, as the server writes them. A piece is like "black king".

export const SQUARES = Array.from({ length: 32 }, (_, index) => index + 1);

export const moverOf = (fen) => (fen[0] === "B" ? "black" : "white");
export const opponent = (side) => (side === "black" ? "white" : "black");
export const pathOf = (move) => move.split(/[-x]/).map(Number);

export function piecesOf(fen) {
  const [, white, black] = fen.split(":");
  const pieces = new Map();
  for (const [side, list] of Object.entries({ white, black })) {
    for (const [, king, square] of list.matchAll(/(K?)(\d+)/g)) {
      pieces.set(Number(square), `${side} ${king ? "king" : "man"}`);
    }
  }
  return pieces;
}

export function fenOf(mover, pieces) {
  const list = (side) =>
    SQUARES.filter((square) => pieces.get(square)?.startsWith(side))
      .map((square) => (pieces.get(square).endsWith("king") ? `K${square}` : square))
      .join(",");
  return `${mover === "black" ? "B" : "W"}:W${list("white")}:B${list("black")}`;
}

// [column, row] from the top left.
export function cellOf(square, bottom) {
  const index = bottom === "white" ? square - 1 : 32 - square;
  const row = Math.floor(index / 4);
  return [2 * (index % 4) + 1 - (row % 2), row];
}
