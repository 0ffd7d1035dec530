// The server's routes. A failure is an Error with the server's message and the HTTP status.

const TRIES_WHEN_BUSY = 3;

async function call(route, query, options = {}) {
  for (let tries = 1; ; tries++) {
    const response = await fetch(`api/${route}?${new URLSearchParams(query)}`, options).catch(() => {
      throw new Error("The server does not answer. Is `crownhead serve` still running?");
    });
    if (response.ok) return response.json();
    if (response.status !== 503 || tries === TRIES_WHEN_BUSY) {
      const { error } = await response.json().catch(() => ({ error: response.statusText }));
      throw Object.assign(new Error(error), { status: response.status });
    }
    await new Promise((resume) => setTimeout(resume, 1000));
  }
}

export const position = (fen, signal) => call("position", { fen }, { signal });
export const probe = (fen, signal) => call("probe", { fen }, { signal });
export const bestLine = async (fen, signal) => (await call("probe", { fen, line: 1 }, { signal })).line;
export const tables = () => call("tables", {});
export const games = async (body, signal) => (await call("games", {}, { method: "POST", body, signal })).games;
export const prove = (fen, time, signal) => call("prove", { fen, time }, { method: "POST", signal });
export const campaigns = async () => (await call("campaigns", {})).campaigns;
export const report = (name, fen, signal) => call("report", { campaign: name, fen }, { signal });

// Each of the moves with the position that it reaches. The rules of the game live in the server alone.
export async function steps(fen, moves, signal) {
  const [game] = await games(`[FEN "${fen}"]\n${moves.join(" ")} *`, signal);
  if (game.error) throw new Error(game.error);
  return game.moves;
}
