"use strict";
// Elements, units and charts.

function make(tag, attributes, ...children) {
  const isDrawn = ["svg", "line", "text", "polyline", "rect"].includes(tag);
  const element = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);

function duration(seconds) {
  if (seconds == null) return "?";
  if (seconds < 120) return `${+seconds.toFixed(seconds < 1 ? 2 : seconds < 10 ? 1 : 0)} s`;
  return seconds < 7200 ? `${+(seconds / 60).toFixed(seconds < 600 ? 1 : 0)} min` : `${+(seconds / 3600).toFixed(1)} h`;
}

function size(bytes) {
  if (bytes == null) return "?";
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 5), scaled = bytes / 1024 ** power;
  return `${+scaled.toFixed(scaled < 10 ? 1 : 0)}${"BKMGTP"[power]}`;
}

const count = (value) => (value == null ? "?" : `${+value.toFixed(2)}`);

// At most so many steps from 0 to the top, each a round number of the unit in which the format will print it.
function ticks(top, steps, format) {
  const least = top / steps, unit = format === size ? 1024 ** Math.max(Math.floor(Math.log2(2 * least) / 10), 0) : format === duration && least > 1 ? 3600 : 1;
  const power = unit * 10 ** Math.floor(Math.log10(least / unit));
  const onAClock = format === duration && least > 1 ? [2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600] : [];
  const rounded = [...onAClock, ...[1, 2, 5, 10].map((each) => each * power)].find((each) => each >= least);
  const step = format === String ? Math.max(rounded, 1) : rounded;
  return Array.from({ length: Math.floor(top / step + 1e-9) + 1 }, (_, index) => index * step);
}

// Each line is {points: [[seconds, value]], style, name}. A request far above the use is named, and not drawn.
function chart(title, lines, { width, height, seconds, asked, format }) {
  const peak = Math.max(most(lines.map((line) => most(line.points.map((point) => point[1])))), 0);
  const isInScale = asked && (asked <= 3 * peak || !peak), top = Math.max(peak * 1.05, isInScale ? asked : 0) || 1;
  const x = (time) => 48 + (time / seconds) * (width - 68), y = (value) => height - 20 - (value / top) * (height - 36);
  const svg = make("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", tabindex: 0, "aria-label": title });
  const rule = (value, style) => make("line", { x1: x(0), x2: x(seconds), y1: y(value), y2: y(value), class: style });
  const label = (left, down, anchor, text) => make("text", { x: left, y: down, "text-anchor": anchor }, text);
  for (const value of ticks(top, 5, format)) svg.append(rule(value, ""), label(42, y(value) + 4, "end", format(value)));
  for (const time of ticks(seconds, Math.max(width / 70, 3), duration))
    svg.append(make("line", { x1: x(time), x2: x(time), y1: y(top), y2: y(0) + 4 }), label(x(time), height - 4, "middle", duration(time)));
  if (isInScale) svg.append(rule(asked, "asked"), label(x(seconds), y(asked) - 4, "end", `requested ${format(asked)}`));
  else if (asked) svg.append(label(x(seconds), 11, "end", `requested ${format(asked)}, above this scale`));
  for (const { points, style } of lines)
    svg.append(make("polyline", { class: style ?? "", points: points.map(([t, v]) => `${x(t)},${y(v)}`).join(" ") }));
  const pointer = svg.appendChild(make("line", { class: "pointer", y1: y(top), y2: y(0), visibility: "hidden" }));
  const readout = make("output", {});
  follow(svg, lines, (left) => ((left - x(0)) / (x(seconds) - x(0))) * seconds, (time, found) => {
    for (const [name, value] of [["x1", x(time)], ["x2", x(time)], ["visibility", "visible"]]) pointer.setAttribute(name, value);
    readout.textContent = `at ${duration(time)}: ${found.map(([name, value]) => `${format(value)} ${name ?? ""}`.trim()).join(", ")}`;
  });
  return make("div", {}, svg, readout);
}

// Calls `show` with the values at the moment that is nearest to the mouse or the finger, or to which the arrow keys have stepped.
function follow(svg, lines, timeAt, show) {
  const times = [...new Set(lines.flatMap((line) => line.points.map((point) => point[0])))].sort((a, b) => a - b);
  let at = 0;
  const moveTo = (index) => {
    at = Math.min(Math.max(index, 0), times.length - 1);
    const found = lines.map((line) => [line.name, line.points.findLast((point) => point[0] === times[at])?.[1]]);
    show(times[at], found.filter(([, value]) => value != null));
  };
  // The browser would bring only the drawing into view, and leave its readout below the edge.
  const stepTo = (index) => {
    moveTo(index);
    svg.parentElement.scrollIntoView({ block: "nearest" });
  };
  const point = (event) => {
    const box = svg.getBoundingClientRect(), time = timeAt(((event.clientX - box.left) / box.width) * svg.viewBox.baseVal.width);
    moveTo(times.reduce((best, each, index) => (Math.abs(each - time) < Math.abs(times[best] - time) ? index : best), 0));
  };
  for (const name of ["pointerdown", "pointermove"]) svg.addEventListener(name, point); // a tap makes no move
  svg.addEventListener("keyup", (event) => event.key === "Tab" && stepTo(at));
  svg.addEventListener("focus", () => moveTo(at));
  svg.addEventListener("keydown", (event) => {
    const step = Math.ceil(times.length / 100);
    const index = { ArrowLeft: at - step, ArrowRight: at + step, Home: 0, End: times.length }[event.key];
    if (index == null || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    stepTo(index);
  });
}

