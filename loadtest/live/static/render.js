// Draws the state. Text goes in through textContent alone, so a name can never become markup.
import { chart, faultName, number } from "./chart.js";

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
  renderLock(run);
  renderComparison(state.finished);

  const enabled = { start: !isPlaying(run), stop: isPlaying(run), kill: state.can_strike, freeze: state.can_strike && state.can_freeze };
  for (const [id, can] of Object.entries(enabled)) byId(id).ariaDisabled = String(!can);
}

function title(run) {
  const lead = [run.number && `${run.number}. `, run.choice.name && `${run.choice.name}: `].filter(Boolean).join("");
  return lead + [run.title, ...new Set(run.progress.strikes.map(faultName))].join(", ");
}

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
  if (phase === "selling") return progress.sold === progress.stock && progress.refused ? "Sold out" : "Selling";
  return { idle: "Ready", starting: "Starting the servers…", stopped: "Stopped", failed: "Could not run", audited: outcome }[phase];
}

function story(run) {
  if (run.phase === "idle") return "Each sale runs on real processes and empty tables, apart from your shop's data, and is audited when it ends.";
  if (run.phase === "failed") return run.outcome;
  const { refused, strikes } = run.progress;
  const result = run.race ? race(run.race) : refused && `${number(refused)} buyers were told “sold out”.`;
  return [strikes.length && fault(run), result].filter(Boolean).join(" ") ||
    `${number(run.choice.buyers)} buyers want one each, and come ${run.choice.flat_out ? "as fast as they are answered" : "in waves"}.`;
}

// A fault has no detail until it is over, which is just when an audience needs to be told of it.
function fault({ phase, holder, progress }) {
  const { detail } = progress.strikes.at(-1);
  if (detail) return `${detail}.`;
  const plight = { frozen: "has read the stock, and is frozen before its write", killed: "has died inside its transaction" }[holder?.state];
  return phase === "selling" && plight && `${holder.name} ${plight}.`;
}

function race({ first, second }) {
  const [one, other] = [first, second].map((writer) => `read ${number(writer.stock_read)} and wrote ${number(writer.stock_written)}`);
  return `One race, from the stored rows: ${first.instance} ${one}, and ${one === other ? `so did ${second.instance}` : `${second.instance} ${other}`}.`;
}

function renderLock(run) {
  const { lock } = run.choice;
  const { instances, seconds, strikes } = run.progress;
  const selling = run.phase === "selling";
  const shared = lock !== "none" && lock !== "local";
  const holder = selling && shared ? run.holder : undefined;
  const struck = holder && holder.state !== "running";
  const waiting = selling ? instances.reduce((sum, instance) => sum + instance.waiters, 0) : 0;

  const unshared = { none: "There is no lock", local: "Each has a lock of its own" }[lock];
  const held = holder ? `${struck ? `A ${holder.state} ` : ""}${holder.name} holds the lock` : "Nobody holds the lock";
  const expiry = struck ? `; lease ends within ${(holder.until_s - seconds).toFixed(1)}\u00a0s` : "";
  setText(byId("holder"), unshared ?? held);
  setText(byId("waiting"), lock === "none" ? "Nobody waits for anybody" : `${number(waiting)} waiting${expiry}`);

  const planned = Array.from({ length: Math.min(run.choice.instances, 8) }, (_, i) => ({ name: `order-${i + 1}` }));
  byId("instances").replaceChildren(...(instances.length ? instances : planned).map((instance) => {
    const holds = instance.name === holder?.name;
    const state = selling ? (holds ? holder.state.replace("running", "holder") : instance.state.replace("running", "")) : "";
    const restarted = strikes.some((strike) => strike.fault === "kill" && strike.detail.startsWith(`${instance.name} `));
    return instanceRow({ ...instance, state, restarted, waiters: selling ? instance.waiters : 0 });
  }));
}

function instanceRow({ name, state, restarted, waiters, sold, fence_refusals: refusals }) {
  const row = fromTemplate("instance");
  row.dataset.state = state;
  row.querySelector(".name").textContent = name;
  row.querySelector(".doing").textContent = state;
  row.querySelector(".queue").style.setProperty("--waiters", waiters);
  row.querySelector(".tally").textContent = [
    refusals && `${number(refusals)} fenced`, sold && `${number(sold)} sold${restarted ? " since restart" : ""}`,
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
  byId("runs").scrollLeft = byId("runs").scrollWidth; // to the newest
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
    `${number(committed.per_second)} orders/s, p99 ${number(committed.p99_ms)} ms`,
    `${number(choice.buyers)} buyers, ${choice.flat_out ? "flat out" : "slow"}`,
    `${choice.instances} instance${choice.instances > 1 ? "s" : ""}`,
    run.servers.join(", "),
    ...run.notes,
  ];
  card.querySelector(".facts").append(...facts.map((fact) => Object.assign(document.createElement("li"), { textContent: fact })));
  return card;
}
