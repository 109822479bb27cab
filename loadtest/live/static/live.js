// The server holds the state. This file sends commands, polls, and hands what it gets to render.
import { isPlaying, render } from "./render.js";

const form = document.getElementById("choice");
const problem = document.getElementById("problem");
const unreachable = "seckill up does not answer. Is it still running?";

// Requests go one at a time, so that an old state is never drawn over a newer one.
let queue = Promise.resolve();
let nextPoll;

function ask(path, body) {
  queue = queue.then(async () => {
    clearTimeout(nextPoll);
    let delay = 1000;
    try {
      const response = await fetch(`live/${path}`, body && { method: "POST", body: JSON.stringify(body) });
      const reply = await response.json();
      if (body || problem.textContent === unreachable) problem.textContent = response.ok ? "" : reply.detail;
      if (response.ok) render(reply, chosen());
      if (!response.ok || isPlaying(reply.current)) delay = 80;
    } catch (error) {
      problem.textContent = unreachable;
      console.error(error);
    }
    nextPoll = setTimeout(ask, delay, "state");
  });
}

function chosen() {
  const { name, lock, fence, instances, stock, buyers, pace } = form.elements;
  return {
    name: name.value,
    lock: lock.value,
    fence: fence.checked,
    instances: instances.valueAsNumber,
    stock: stock.valueAsNumber,
    buyers: buyers.valueAsNumber,
    flat_out: pace.value === "flat-out",
  };
}

// Buttons are aria-disabled rather than disabled, which would throw the keyboard's focus away.
const isEnabled = (id) => document.getElementById(id).ariaDisabled !== "true";

function press(id) {
  if (isEnabled(id)) ask(id, {});
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!isEnabled("start")) return;
  ask("start", chosen());
  document.getElementById("start").focus(); // out of the fields, where the shortcuts would be typing
});

for (const id of ["freeze", "kill", "stop", "clear"]) {
  document.getElementById(id).addEventListener("click", () => press(id));
}

document.addEventListener("keydown", (event) => {
  const id = { f: "freeze", k: "kill", s: "stop" }[event.key?.toLowerCase()];
  const typing = event.target.matches("input[name=name], select");
  if (id && !typing && !event.ctrlKey && !event.metaKey && !event.altKey) press(id);
});

ask("state");
