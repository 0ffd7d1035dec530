// Browses a campaign's tree, and follows it while it runs.

import * as api from "./api.js";
import { byId, element, fill, text } from "./dom.js";
import { playOut } from "./line.js";
import { moveRow, rankOf } from "./moves.js";
import { moverOf } from "./notation.js";
import { claimOf, estimateBox, lineOf, provedBox } from "./proof.js";
import { fen, start, state, update, watch } from "./state.js";
import { badge, capital, count, duration, failure, isExact, meaning, message, rounded, signed } from "./words.js";

const REFRESH_MS = 5000;

let campaigns = [];
let lookup = null;
let shown = "";

const browsing = () => state.tab === "campaigns" && state.campaign !== null;
const roots = () => campaigns.find(({ name }) => name === state.campaign)?.roots ?? [];

export async function listCampaigns() {
  try {
    campaigns = await api.campaigns();
  } catch (error) {
    return fill(byId("report"), failure(error));
  }
  state.campaign ??= campaigns[0]?.name ?? null;
  fill(byId("campaign"), campaigns.map(({ name }) => element("option", { value: name }, name)));
  byId("campaign").value = state.campaign;
  byId("campaign-form").hidden = !campaigns.length;
  listRoots();
  fill(byId("report"), text("p.hint", message("None is open. Name one with `crownhead serve --campaign DIR`.")));
}

function listRoots() {
  fill(byId("root"), roots().map((root) => element("option", { value: root.fen }, root.name ?? root.fen)));
}

export function goToRoot() {
  if (byId("root").value) start(byId("root").value);
}

function findings(report) {
  const { fen, result, line, estimate } = report;
  const from = report.start;
  const backedUp = from && from.result !== "unknown";
  const follow = element("button", { "data-key": "likely", onclick: () => playOut(estimate.line) }, "Follow it");
  const likely = estimate.likely && `Likely: ${meaning(estimate.likely, fen)}, at the threshold ${estimate.threshold}`;
  return text(
    "div.findings",
    result === "unknown" ? claimOf(report) : provedBox(claimOf(report), line.length > 1 && lineOf(line)),
    backedUp && provedBox(text("p", `Before ${from.moves.join(" ")}: ${meaning(from.result, from.fen)}`)),
    !isExact(result) &&
      estimate.score !== null &&
      estimateBox(
        likely && text("p", likely),
        text("p", `${signed(estimate.score)} for ${capital(moverOf(fen))}, on a scale from −1 to +1`),
        estimate.line.length > 0 && text("div.likely-line", lineOf(estimate.line), follow),
      ),
  );
}

function rows({ moves }) {
  const score = ({ estimate }) => estimate.score ?? -2;
  const bestFirst = (one, other) => rankOf(one.result) - rankOf(other.result) || score(other) - score(one);
  const branches = moves.some(({ in_tree }) => in_tree);
  const heads = text("div.heads", text("span", "Move"), text("span.guess", "Estimate"), text("span", "Proved"));
  return text(
    "div.rows",
    moves.length > 0 && heads,
    [...moves].sort(bestFirst).map(({ move, result, in_tree, estimate }) =>
      moveRow(
        move,
        branches && !in_tree && text("span.small", "leaves the tree"),
        !isExact(result) && estimate.score !== null && text("span.guess", `≈ ${signed(estimate.score)}`),
        badge(result),
      ),
    ),
    !branches && text("p.hint", "The tree ends here."),
  );
}

function totals({ positions, solved, bounded, jobs, seconds }) {
  const sizes = `${count(positions, "position")}, ${rounded(solved)} solved and ${rounded(bounded - solved)} bounded`;
  return text("p.hint", `The tree has ${sizes}, after ${count(jobs, "job")} in ${duration(seconds)}.`);
}

function outside(error) {
  if (error.status !== 404 || !roots().length) return failure(error);
  return text("p.hint", "This position is not in the campaign’s tree. Step back, or go to a root.");
}

async function lookUp() {
  lookup?.abort();
  if (!browsing()) return;
  const { signal } = (lookup = new AbortController());
  const [report, error] = await api.report(state.campaign, fen(), signal).then(
    (report) => [report, null],
    (error) => [null, error],
  );
  if (signal.aborted) return;
  lookup = null;
  byId("report").classList.remove("stale");
  const content = JSON.stringify([state.campaign, report, error?.message]);
  if (content === shown) return;
  shown = content;
  fill(byId("report"), report ? [rows(report), findings(report), totals(report)] : outside(error));
  update({ report });
}

byId("campaign").addEventListener("change", ({ target }) => {
  update({ campaign: target.value, report: null });
  listRoots();
  goToRoot();
});
byId("root").addEventListener("change", goToRoot);
byId("to-root").addEventListener("click", goToRoot);
setInterval(() => lookup || document.hidden || lookUp(), REFRESH_MS);
watch(
  () => [fen(), state.tab, state.campaign],
  () => {
    byId("report").classList.toggle("stale", browsing());
    if (roots().some((root) => root.fen === fen())) byId("root").value = fen();
    lookUp();
  },
);
