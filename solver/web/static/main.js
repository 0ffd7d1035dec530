// Starts the parts of the page, and keeps the position in its address.

import "./gestures.js";
import "./keys.js";
import "./line.js";
import "./lookup.js";
import "./moves.js";
import "./proof.js";
import "./tables.js";
import "./verdict.js";
import { goToRoot, listCampaigns } from "./campaigns.js";
import { byId } from "./dom.js";
import { fen, start, state, watch } from "./state.js";
import { loadFen } from "./text.js";

const FIRST_POSITION = "W:WK19,K23:B12,K28";
// Browsers refuse changes of address that come too fast, as they do when a key is held down.
const ADDRESS_MS = 150;
const NOTICE_MS = 1500;

function link() {
  const bottom = state.bottom === "black" ? "&bottom=black" : "";
  const campaign = state.tab === "campaigns" && state.campaign ? `&campaign=${encodeURIComponent(state.campaign)}` : "";
  return new URL(`?fen=${fen()}${bottom}${campaign}`, location).href;
}

let timer = null;

function keepAddress() {
  clearTimeout(timer);
  timer = setTimeout(() => history.replaceState(null, "", link()), ADDRESS_MS);
}

byId("share").addEventListener("click", async ({ target }) => {
  try {
    await navigator.clipboard.writeText(link());
    target.textContent = "Copied";
  } catch {
    target.textContent = "Copy it from the address bar";
  }
  setTimeout(() => (target.textContent = "Copy link"), NOTICE_MS);
});

const query = new URLSearchParams(location.search);
if (query.get("bottom") === "black") state.bottom = "black";
if (query.has("campaign")) Object.assign(state, { tab: "campaigns", campaign: query.get("campaign") });
await listCampaigns();
if (query.has("fen")) await loadFen(query.get("fen"), () => start(fen()));
else start(FIRST_POSITION);
if (query.has("campaign") && !query.has("fen")) goToRoot();
watch(() => [fen(), state.bottom, state.tab, state.campaign], keepAddress);
