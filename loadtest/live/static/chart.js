// Units sold against the stock, over time. The drawing stretches to fill its box, so its labels are HTML.

export const number = (n) => Math.round(n).toLocaleString("en");
export const faultName = (strike) => strike.fault === "kill" ? "killed" : "frozen";

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function label(className, textContent, position) {
  const element = Object.assign(document.createElement("span"), { className, textContent });
  Object.assign(element.style, position);
  return element;
}

// chart draws a run on a scale from nothing to top units.
export function chart(run, top, { labelled = false } = {}) {
  const { trail, progress: { stock, strikes, seconds: now } } = run;
  const end = Math.max(run.seconds, trail.at(-1)?.[0] ?? 0, 0.001);
  const x = (seconds) => 100 * seconds / end;
  const y = (units) => 100 - 96 * units / top;
  const through = (points) => points.map(([seconds, units]) => `${x(seconds)},${y(units)}`).join(" ");
  const last = trail.at(-1)?.[0] ?? 0;
  const floor = (units) => [[last, units], [0, units]];

  const drawing = document.createDocumentFragment();
  drawing.append(shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": "Units sold against the stock, over time" },
    ...strikes.map((strike) => shape("rect", { class: "fault", x: x(strike.start_s), width: x(Math.max(0, (strike.end_s || now) - strike.start_s)), height: 100 })),
    shape("polygon", { class: "within", points: through([...trail.map(([t, sold]) => [t, Math.min(sold, stock)]), ...floor(0)]) }),
    shape("polygon", { class: "excess", points: through([...trail.map(([t, sold]) => [t, Math.max(sold, stock)]), ...floor(stock)]) }),
    shape("line", { class: "stock", x2: 100, y1: y(stock), y2: y(stock) }),
    shape("polyline", { class: "sold", points: through(trail) }),
  ));
  if (labelled) {
    drawing.append(
      label("stock", `stock ${number(stock)}`, { bottom: `${100 - y(stock)}%` }),
      label("time", `${end.toFixed(1)} s`, {}),
      ...strikes.map((strike) => label("fault", faultName(strike), { left: `${x(strike.start_s)}%` })),
    );
  }
  return drawing;
}
