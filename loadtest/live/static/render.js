// Draws the state. Text goes in through textContent alone, so a name can never become markup.
import { chart, number } from "./chart.js";

const byId = (id) => document.getElementById(id);
const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

export const isPlaying = (run) => run?.phase === "starting" || run?.phase === "selling";

// A screen reader would announce the same words again if they were set again.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Until the first sale, the form's choice stands in for a run.
export function render(state, choice) {
  const run = state.current ?? {
    title: "Choose a lock, and start the sale",
    choice: { ...choice, name: "" },
    phase: "idle",
    seconds: 15,
    trail: [],
    progress: { sold: 0, stock: choice.stock || 1, refused: 0, seconds: 0, strikes: [], instances: [] },
  };
  renderSale(run);
  renderLock(run, state.lease_s);
  renderComparison(state.finished);

  const enabled = { start: !isPlaying(run), stop: isPlaying(run), kill: state.can_strike, freeze: state.can_strike && state.can_freeze };
  for (const [id, can] of Object.entries(enabled)) byId(id).ariaDisabled = String(!can);
}

const title = (run) => [run.number && `${run.number}.`, run.choice.name && `${run.choice.name}:`, run.title].filter(Boolean).join(" ");

function tone(run) {
  if (run.phase === "audited") return run.good ? "good" : "bad";
  return run.phase === "failed" || run.progress.sold > run.progress.stock ? "bad" : "plain";
}

function renderSale(run) {
  const { sold, stock } = run.progress;
  Object.assign(byId("sale").dataset, { tone: tone(run), phase: run.phase });
  setText(byId("title"), title(run));
  setText(byId("sold"), number(sold));
  setText(byId("stock"), number(stock));
  setText(byId("status"), status(run));
  setText(byId("story"), story(run));
  byId("chart").replaceChildren(chart(run, Math.max(stock * 1.2, run.choice.buyers || 0, sold), { labelled: true }));
}

function status({ phase, outcome, progress }) {
  if (phase === "selling" && progress.sold > progress.stock) return "Overselling";
  if (phase === "selling") return progress.sold === progress.stock ? "Sold out" : "Selling";
  return { idle: "Ready", starting: "Starting the servers…", stopped: "Stopped", failed: "Could not run", audited: outcome }[phase];
}

function story(run) {
  if (run.phase === "idle") return "Each sale runs on real processes and empty tables, apart from your shop's data, and is audited when it ends.";
  if (run.phase === "failed") return run.outcome;
  if (run.race) {
    const { first, second } = run.race;
    return `One race, from the stored rows: ${first.instance} read ${number(first.stock_read)} and wrote ${number(first.stock_written)}. ` +
      `${second.instance}, unaware, read ${number(second.stock_read)} and wrote ${number(second.stock_written)}.`;
  }
  const told = `${number(run.progress.refused)} of ${number(run.choice.buyers)} buyers were told “sold out”.`;
  const fault = run.progress.strikes.at(-1)?.detail;
  return fault ? `${fault}. ${told}` : told;
}

// The gauges are sampled, and a hold lasts milliseconds, so the last holder seen stays on show.
let seen = {};

function findHolder(run, lease) {
  const { instances, strikes, seconds } = run.progress;
  const before = seen.run === run.number && run.phase === "selling" ? seen.holder : undefined;
  const struck = instances.find((instance) => instance.state !== "running");
  const holding = instances.filter((instance) => instance.held > 0);
  const fault = strikes.at(-1);
  const leaseLeft = fault && !fault.end_s && struck ? fault.start_s + lease - seconds : 0;
  if (leaseLeft > 0 && holding.length === 0) return { ...struck, leaseLeft };
  seen = { run: run.number, holder: holding[0]?.name ?? before };
  return holding[0] ?? instances.find((instance) => instance.name === before && instance.state === "running");
}

function renderLock(run, lease) {
  const selling = run.phase === "selling";
  const { lock } = run.choice;
  const shared = lock !== "none" && lock !== "local";
  const { instances, refused } = run.progress;
  const holder = selling && shared ? findHolder(run, lease) : undefined;
  const waiting = instances.reduce((sum, instance) => sum + instance.waiters, 0);

  let heading = "Nobody holds the lock";
  if (run.phase !== "idle" && !shared) heading = lock === "none" ? "There is no lock" : "Each has its own lock";
  else if (holder?.leaseLeft) heading = `${holder.name} is ${holder.state}, holding the lock`;
  else if (holder?.held) heading = `${holder.name} holds the lock`;
  else if (holder && !refused) heading = `${holder.name} held the lock last`;
  setText(byId("holder"), heading);

  const queue = `${number(selling ? waiting : 0)} waiting for ${lock === "local" ? "them" : "it"}`;
  const expiry = holder?.leaseLeft ? ` · its lease ends within ${holder.leaseLeft.toFixed(1)} s` : "";
  setText(byId("waiting"), lock === "none" && run.phase !== "idle" ? "Nobody waits for anybody" : queue + expiry);

  byId("instances").replaceChildren(...instances.map((instance) => {
    const holds = instance.held > 0 || instance.name === holder?.name && !refused;
    return instanceRow(selling ? instance : { ...instance, state: "ended", waiters: 0 }, selling && lock !== "none" && holds);
  }));
}

function instanceRow({ name, state, waiters, sold, fence_refusals: refusals }, holds) {
  const row = fromTemplate("instance");
  const running = state === "running";
  row.dataset.state = running && holds ? "holding" : state;
  row.querySelector(".name").textContent = name;
  row.querySelector(".doing").textContent = running ? (holds ? "holder" : "") : state.replace("ended", "");
  row.querySelector(".queue").style.setProperty("--waiters", waiters);
  row.querySelector(".tally").textContent = [
    waiters && `${number(waiters)} waiting`, refusals && `${number(refusals)} fenced`, sold && `${number(sold)} sold`,
  ].filter(Boolean).join(" · ");
  return row;
}

let compared = "";

// Finished runs do not change, and redrawing them would undo a selection of their text.
function renderComparison(runs) {
  const key = JSON.stringify(runs);
  if (key === compared) return;
  compared = key;
  const top = Math.max(...runs.map(({ progress }) => Math.max(progress.sold, progress.stock * 1.2)));
  byId("compare").hidden = runs.length === 0;
  byId("runs").replaceChildren(...runs.map((run) => runCard(run, top)));
}

function runCard(run, top) {
  const card = fromTemplate("run");
  const { choice, committed, progress } = run;
  card.dataset.tone = tone(run);
  card.querySelector("h3").textContent = title(run);
  card.querySelector(".count b").textContent = number(progress.sold);
  card.querySelector(".count span").textContent = `sold of ${number(progress.stock)}`;
  card.querySelector(".outcome").textContent = run.outcome;
  card.querySelector(".chart").append(chart(run, top));
  const facts = [
    `${number(choice.buyers)} buyers, ${choice.flat_out ? "flat out" : "slow"}, on ${choice.instances} instance${choice.instances > 1 ? "s" : ""}`,
    `${number(committed.per_second)} orders a second, p99 ${number(committed.p99_ms)} ms`,
    run.servers.join(", "),
    ...run.notes,
  ];
  card.querySelector(".facts").append(...facts.map((fact) => Object.assign(document.createElement("li"), { textContent: fact })));
  return card;
}
