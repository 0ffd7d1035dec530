// Positions and games that arrive as text: typed, pasted or in a file.

import * as api from "./api.js";
import { byId, element, fill } from "./dom.js";
import { piecesOf } from "./notation.js";
import { fen, start, state, update, watch } from "./state.js";
import { message } from "./words.js";

const FEN_START = /^\W*(FEN\W*)?[BWR]\s*:/i;
const MAX_FEN_LENGTH = 1000;
const field = byId("text");
let games = [];

function complain(error) {
  fill(byId("text-error"), error && message(error.message));
  field.setAttribute("aria-invalid", Boolean(error));
  if (error) byId("text-error").scrollIntoView({ block: "nearest" });
}

// Says whether the text was a position. If not, `instead` runs before the message is shown.
export async function loadFen(text, instead = () => {}) {
  try {
    start((await api.position(text)).fen);
    listGames([]);
    return true;
  } catch (error) {
    instead();
    field.value = text;
    complain(error);
    return false;
  }
}

async function loadGames(body) {
  try {
    const read = await api.games(body);
    const first = read.findIndex((game) => !game.error);
    if (first < 0) throw new Error(read[0].error);
    listGames(read);
    byId("games").selectedIndex = first;
    showGame();
  } catch (error) {
    complain(error);
  }
}

async function loadText() {
  const text = field.value.trim();
  const hasMoves = !FEN_START.test(text) && /\d ?[-x–] ?\d/i.test(text);
  if (hasMoves || text.startsWith("[") || text.length > MAX_FEN_LENGTH) await loadGames(text);
  else if (await loadFen(text)) leaveSetup();
}

function leaveSetup() {
  if (state.tab !== "campaigns") update({ tab: "moves" });
}

function listGames(read) {
  games = read;
  fill(byId("games"), games.map((game, index) => element("option", {}, `${index + 1}. ${titleOf(game)}`)));
  byId("game").hidden = !games.length;
  offerReturn();
}

function titleOf({ error, tags }) {
  if (error) return "Cannot be read";
  const players = [tags.Black, tags.White].filter(Boolean).join(" – ");
  return [tags.Event, players, tags.Result].filter(Boolean).join(", ") || "Game";
}

// A problem opens at its start, and a whole game at its end, which is nearest to the tables.
function showGame() {
  const game = games[byId("games").selectedIndex];
  if (game.error) return complain(new Error(game.error));
  start(game.fen, game.moves, piecesOf(game.fen).size === 24 ? game.moves.length : 0);
  leaveSetup();
}

function offerReturn() {
  const game = games[byId("games").selectedIndex];
  const [first, ...moves] = state.steps;
  byId("restore").hidden = !game?.moves || (first.fen === game.fen && moves.at(-1) === game.moves.at(-1));
}

byId("load").addEventListener("click", loadText);
byId("games").addEventListener("change", showGame);
byId("restore").addEventListener("click", showGame);
byId("open").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", async ({ target }) => {
  if (target.files.length) await loadGames(target.files[0]);
  target.value = "";
});
field.addEventListener("focus", () => field.value === fen() && field.select());
field.addEventListener("input", (event) => event.inputType === "insertFromPaste" && loadText());
field.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  loadText();
});
document.addEventListener("paste", (event) => {
  if (event.target === field) return;
  field.value = event.clipboardData.getData("text");
  loadText();
});

watch(
  () => [state.steps[state.index]],
  () => {
    field.value = fen();
    complain(null);
  },
);
watch(() => [state.steps], offerReturn);
