const report = JSON.parse(document.getElementById("data").textContent), { total } = report;
const $ = (selector) => document.querySelector(selector), MIB = 2 ** 20, PAGE = 100, KINDS_AT_ONCE = 20;
const RESOURCES = [
  ["core_hours", "Core-hours", "cpu", "CPU time"], ["memory_gb_hours", "Memory GiB-hours", "memory", "memory"],
  ["gpu_hours", "GPU-hours", "gpus", "GPU use"], ["disk_gb_hours", "Disk GiB-hours", "disk", "disk use"],
].filter(([name]) => total[`${name}_requested`] !== 0);
const LOSSES = ["evictions", "holds", "failures"], PLOTTED = ["core_hours", "memory_gb_hours", "gpu_hours"];

const [WHOLE, SMALL] = [{ maximumFractionDigits: 0 }, { maximumSignificantDigits: 2 }].map((options) => new Intl.NumberFormat(undefined, options));
const amount = (value) => (value >= 10 ? WHOLE : SMALL).format(value);
const brief = (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const percent = (share) => `${Math.round(100 * share)}%`;
const plural = (number, word) => `${amount(number)} ${word}${number === 1 ? "" : "s"}`;
const date = (seconds) => new Date(seconds * 1000).toLocaleString(undefined, { year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" });

const groups = report.groups.map((row, place) => {
  const group = Object.fromEntries(report.columns.map((name, column) => [name, row[column]]));
  const lost = LOSSES.reduce((sum, cause) => sum + group[`core_hours_lost_to_${cause}`], 0);
  return Object.assign(group, { place, lost, name: group.name ?? "(unknown)", kinds: group.kinds.map((at) => report.advice[at]) });
});
total.is_rough = groups.some((group) => group.is_rough);

const mark = (figures, name) => (figures.is_rough && name === "memory_gb_hours" ? "~ " : "");
const usedShare = (figures, name) => (figures[`${name}_requested`] ? figures[`${name}_used`] / figures[`${name}_requested`] : null);
const split = (used, requested) => [["used", Math.min(used, requested)], ["unused", Math.max(requested - used, 0)], ["over", Math.max(used - requested, 0)]];

function against(figures, name) {
  const requested = figures[`${name}_requested`], share = usedShare(figures, name);
  if (!requested) return requested === 0 ? "none" : "unknown";
  return make("span", { class: share > 1.2 ? "over" : "" }, `${mark(figures, name)}${amount(figures[`${name}_used`])} of ${amount(requested)} (${percent(share)})`);
}

const unknowns = (figures) => RESOURCES.flatMap(([, , resource, words]) =>
  (figures[`jobs_${resource}_unknown`] ? [`The ${words} of ${plural(figures[`jobs_${resource}_unknown`], "job")} is unknown, and counts on neither side.`] : []));

// Charts

// Each bar is {label, parts: [[style, value]], says}. A mark is [place among the bars, text].
function bars(title, all, width, format, marks = []) {
  const height = 170, top = most(all.map((bar) => bar.parts.reduce((sum, [, value]) => sum + value, 0))) * 1.05 || 1;
  const x = (place) => 48 + (place / all.length) * (width - 68), y = (value) => height - 20 - (value / top) * (height - 50);
  const svg = make("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", tabindex: 0, "aria-label": title });
  const label = (left, down, anchor, text) => make("text", { x: left, y: down, "text-anchor": anchor }, text);
  for (const value of ticks(top, 5, format))
    svg.append(make("line", { x1: x(0), x2: x(all.length), y1: y(value), y2: y(value) }), label(42, y(value) + 4, "end", brief(value)));
  const every = [1, 2, 4, 5, 10, 20, 30].find((each) => each >= all.length / ((width - 68) / 70)) ?? all.length;
  all.forEach((bar, place) => {
    let base = 0;
    for (const [style, value] of bar.parts)
      svg.append(make("rect", { class: style, x: x(place), width: Math.max(x(1) - x(0) - 1, 1), y: y(base + value), height: y(base) - y((base += value)) }));
    if (place % every === 0) svg.append(label(x(place), height - 4, "middle", bar.label));
  });
  marks.forEach(([place, text], row) => svg.append(
    make("line", { class: "asked", x1: x(place), x2: x(place), y1: 2 + 12 * row, y2: y(0) }),
    label(x(place) + (place > all.length / 2 ? -4 : 4), 10 + 12 * row, place > all.length / 2 ? "end" : "start", text)));
  const pointer = svg.appendChild(make("line", { class: "pointer", y1: y(top), y2: y(0), visibility: "hidden" }));
  const readout = make("output", {}), points = all.map((_, place) => [place, place]);
  follow(svg, [{ points }], (left) => ((left - x(0)) / (x(1) - x(0))) - 0.5, (place) => {
    for (const [name, value] of [["x1", x(place + 0.5)], ["x2", x(place + 0.5)], ["visibility", "visible"]]) pointer.setAttribute(name, value);
    readout.textContent = all[place].says;
  });
  return make("div", {}, make("h3", {}, title), svg, readout);
}

function overTime(name, heading, width) {
  const first = report.hours[0][0], span = report.hours.at(-1)[0] - first + 1, column = 1 + 2 * PLOTTED.indexOf(name);
  const step = [1, 6].find((hours) => span / hours <= 60) ?? 24 * Math.ceil(span / 24 / 60);
  const sums = Array.from({ length: Math.ceil(span / step) }, () => [0, 0]);
  for (const row of report.hours) for (const side of [0, 1]) sums[Math.floor((row[0] - first) / step)][side] += row[column + side];
  const when = (place, options) => new Date((first + place * step) * 3600e3).toLocaleString(undefined, options);
  return bars(`${heading}, by when jobs ended`, sums.map(([requested, used], place) => ({
    label: when(place, step === 1 ? { hour: "numeric" } : { month: "short", day: "numeric" }), parts: split(used, requested),
    says: `${step} h from ${when(place, { dateStyle: "medium", timeStyle: "short" })}: ${mark(total, name)}${amount(used)} of ${amount(requested)}`,
  })), width, count);
}

function shares(width) {
  const steps = (report.shares.length - 1) / 2;
  return bars("Jobs, by their peak of memory", report.shares.map((jobs, step) => ({
    label: percent(step / steps), parts: [[step < steps ? "used" : "over", jobs]],
    says: `${plural(jobs, "job")} at ${percent(step / steps)} ${step < 2 * steps ? `to ${percent((step + 1) / steps)}` : "or more"} of the request`,
  })), width, String, [[steps, "the request"]]);
}

function showPlots() {
  const timed = RESOURCES.filter(([name]) => report.hours.length && PLOTTED.includes(name) && total[`${name}_requested`]);
  const room = $("#plots").clientWidth + 16, across = Math.max(Math.min(Math.floor(room / 316), timed.length + 1), 1);
  const width = Math.floor(room / (across === 3 && timed.length === 3 ? 2 : across)) - 17;
  $("#plots").append(...timed.map(([name, heading]) => overTime(name, heading, width)), report.shares.some(Boolean) ? shares(width) : "");
}

function peaks([now, advised, step, jobs]) {
  return bars("Jobs, by the memory that they need", jobs.map((number, place) => ({
    label: size(place * step * MIB), parts: [[place * step < advised ? "used" : "over", number]],
    says: `${plural(number, "job")} at ${size(place * step * MIB)} to ${size((place + 1) * step * MIB)}`,
  })), Math.min(800, $("#plots").clientWidth - 20), String, [[now / step, "requested now"], [advised / step, "advised"]]);
}

// Advice

const linesOf = (kind) => kind.changes.flatMap(([, lines]) => lines);
const noAdvice = (jobs, reason) => make("p", {}, `No advice for ${jobs == null ? "some jobs" : plural(jobs, "job")}: ${reason}.`);

function advice(kind) {
  return make("div", { class: "kind" },
    make("b", {}, `${kind.file} (${plural(kind.jobs, "job")}${kind.owner ? ` of ${kind.owner}` : ""})`),
    kind.only ? make("p", {}, `Only for those with ${kind.only}. Its other jobs may need more.`) : "",
    ...kind.changes.flatMap(([reason, lines]) => [make("p", {}, reason), lines.length ? make("pre", {}, lines.join("\n")) : ""]),
    kind.peaks ? peaks(kind.peaks) : "");
}

// An owner with a submit file for each run has thousands of kinds.
function adviceList(kinds) {
  const more = make("button", {}, "Show more"), list = make("div", {}, more);
  const extend = () => {
    const from = list.children.length - 1;
    more.before(...kinds.slice(from, from + KINDS_AT_ONCE).map(advice));
    more.hidden = from + KINDS_AT_ONCE >= kinds.length;
  };
  more.addEventListener("click", extend);
  extend();
  return list;
}

function firstLines({ kinds: [kind, ...others] }) {
  if (!kind) return [make("span", { class: "soft" }, "no advice")];
  return [
    make("div", { class: "soft" }, `${kind.file}${kind.only ? `, only where ${kind.only}` : ""}`),
    linesOf(kind).length ? make("pre", {}, linesOf(kind).join("\n")) : kind.changes[0][0],
    others.length ? make("div", { class: "soft" }, `and ${plural(others.length, "more kind")} of job`) : "",
  ];
}

// The table

const bar = (parts, whole) => make("div", { class: "bar" }, ...parts.map(([style, value]) => make("i", { class: style, style: `width:${whole ? (100 * value) / whole : 0}%` })));
const linkTo = (group) => `#${new URLSearchParams({ [report.by]: group.name })}`;

function resourceColumn([name, heading]) {
  const drawn = (used, requested) => bar(split(used, requested), Math.max(used, requested));
  return {
    heading: heading.replace(" ", "\n"), style: "share", rises: true, value: (group) => usedShare(group, name),
    cell: (group) => [against(group, name), drawn(group[`${name}_used`], group[`${name}_requested`])],
  };
}

const COLUMNS = [
  { heading: report.by[0].toUpperCase() + report.by.slice(1), rises: true, value: (group) => group.name, cell: (group) => [make("a", { href: linkTo(group) }, group.name)] },
  { heading: "Waste", value: (group) => group.waste, cell: (group) => [amount(group.waste), bar([["waste", group.waste]], groups[0].waste)] },
  { heading: "Jobs", value: (group) => group.jobs },
  { heading: "Failed", value: (group) => group.jobs_failed },
  { heading: "Mean run", value: (group) => group.mean_run_seconds, cell: (group) => [duration(group.mean_run_seconds)] },
  { heading: "Lost", value: (group) => group.lost },
  ...RESOURCES.map(resourceColumn),
  ...(report.is_of_slots ? [] : [{ heading: "Lines to change", style: "lines", value: (group) => group.kinds.length, cell: firstLines }]),
];

// What the reader has chosen is kept with the browser's entry for the page, so that Back and a reload bring it back.
let view, found;

function change(changes) {
  Object.assign(view, changes);
  showRows();
  history.replaceState(view, "");
}

function detail(group) {
  const lost = LOSSES.filter((cause) => group[`core_hours_lost_to_${cause}`]).map((cause) => `${amount(group[`core_hours_lost_to_${cause}`])} to ${cause}`);
  const said = [...(lost.length ? [`Core-hours lost: ${lost.join(", ")}.`] : []), ...unknowns(group)];
  return make("tr", { class: "detail" }, make("td", { colspan: COLUMNS.length },
    adviceList(group.kinds), ...group.silences.map(([reason, jobs]) => noAdvice(jobs, report.reasons[reason])),
    make("div", { class: "soft" }, said.join(" ") || "Nothing was lost, and no figure is unknown.")));
}

function rows(group) {
  const cell = (column) => make("td", { class: column.style ?? "", "data-label": column.heading.replace("\n", " ") }, ...(column.cell?.(group) ?? [amount(column.value(group))]));
  const isOpen = () => view.open.includes(group.name);
  const line = make("tr", { class: "group", tabindex: 0, "aria-expanded": isOpen() }, ...COLUMNS.map(cell));
  const toggle = () => {
    isOpen() ? line.nextSibling.remove() : line.after(detail(group));
    view.open = isOpen() ? view.open.filter((name) => name !== group.name) : [...view.open, group.name];
    line.ariaExpanded = `${isOpen()}`;
    history.replaceState(view, "");
  };
  line.addEventListener("click", (event) => event.target.matches("a") || (getSelection().containsNode(line, true) && !getSelection().isCollapsed) || toggle());
  line.addEventListener("keydown", (event) => {
    if (event.target !== line || !["Enter", " "].includes(event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    toggle();
  });
  return isOpen() ? [line, detail(group)] : [line];
}

function chosen() {
  if (view.only != null) return groups.filter((group) => group.name === view.only);
  const wanted = view.find.toLowerCase().trim(), byName = new Intl.Collator(undefined, { numeric: true }).compare;
  const text = (group) => [group.name, ...group.kinds.flatMap((kind) => [kind.file, kind.owner, ...linesOf(kind)])].join("\n").toLowerCase();
  const compare = (a, b) => (a == null || b == null ? (a == null) - (b == null) : view.sign * (typeof a === "string" ? byName(a, b) : a - b));
  const { value } = COLUMNS[view.column];
  return groups.filter((group) => !wanted || (group.text ??= text(group)).includes(wanted)).sort((a, b) => compare(value(a), value(b)));
}

function showRows() {
  found = chosen();
  $("tbody").replaceChildren(...found.slice(view.first, view.first + PAGE).flatMap(rows));
  const none = view.only == null ? "none" : `${view.only} has no jobs in this period`;
  $("#range").textContent = found.length ? `${amount(view.first + 1)}–${amount(Math.min(view.first + PAGE, found.length))} of ${amount(found.length)}` : none;
  // A disabled button would lose the focus.
  $("#previous").ariaDisabled = `${view.first === 0}`;
  $("#next").ariaDisabled = `${view.first + PAGE >= found.length}`;
  $("#all").hidden = view.only == null;
  document.querySelectorAll("th").forEach((heading, column) => {
    heading.ariaSort = column === view.column ? (view.sign > 0 ? "ascending" : "descending") : null;
    heading.querySelector("b").textContent = column === view.column ? (view.sign > 0 ? " ▲" : " ▼") : "";
  });
}

function restore() {
  const only = new URLSearchParams(location.hash.slice(1)).get(report.by), kept = history.state;
  const open = only != null ? [only] : groups.length === 1 ? [groups[0].name] : [];
  view = kept?.made === report.made ? kept : { made: report.made, find: "", column: 1, sign: -1, first: 0, only, open };
  $("#filter").value = view.find;
  showRows();
  if (view !== kept && only != null) $("#groups").scrollIntoView();
}

function showTable() {
  COLUMNS.forEach(({ heading, style, rises }, column) => {
    const button = make("button", {}, heading, make("b", {}));
    button.addEventListener("click", () => change({ column, sign: view.column === column ? -view.sign : rises ? 1 : -1, first: 0 }));
    $("thead tr").append(make("th", { class: style ?? "" }, button));
  });
  $("#by").append(report.by);
  $("#filter").addEventListener("input", () => {
    if (view.only != null) history.pushState(null, "", "#groups"); // or the address would still name one row
    change({ find: $("#filter").value, first: 0, only: null });
  });
  $("#previous").addEventListener("click", () => view.first && change({ first: view.first - PAGE }));
  $("#next").addEventListener("click", () => view.first + PAGE < found.length && change({ first: view.first + PAGE }));
  addEventListener("popstate", restore);
  restore();
}

// The whole

function showSummary() {
  const ended = report.since ? [report.since, report.until ?? report.made] : report.hours.length && [3600 * report.hours[0][0], 3600 * (report.hours.at(-1)[0] + 1)];
  $("#made").append(ended ? `Jobs that ended between ${date(ended[0])} and ${date(ended[1])}.` : "When the jobs ended is unknown.", ` Made ${date(report.made)}.`);
  const short = report.short_histories.map((each) => `The history of ${each.schedd} goes back only to ${date(each.since)}.`);
  $("#problems").append(...[
    ...report.problems, ...short, !short.length && report.since !== report.since_asked && `The history goes back only to ${date(report.since)}.`,
    report.damaged_records && `Damaged records that were skipped: ${amount(report.damaged_records)}.`,
    report.unfinished_jobs && `Left out, as still in the queue: ${plural(report.unfinished_jobs, "job")}.`,
    report.jobs_held_for_memory && `Held for going over their memory: ${plural(report.jobs_held_for_memory, "job")}.`,
  ].filter(Boolean).map((each) => make("li", {}, each)));
  for (const [name, value] of [
    ["Jobs", amount(total.jobs)], ["Failed or removed", amount(total.jobs_failed)], ["Waste, in core-hours", amount(total.waste)],
    ...RESOURCES.map(([name, heading]) => [`${heading} used`, against(total, name)]),
    ...LOSSES.map((cause) => [`Core-hours lost to ${cause}`, total[`core_hours_lost_to_${cause}`]]).filter(([, hours]) => hours).map(([name, hours]) => [name, amount(hours)]),
    ...(total.gpu_hours_of_unknown_use ? [["GPU-hours of unknown use", amount(total.gpu_hours_of_unknown_use)]] : []),
  ]) $("#summary").append(make("div", {}, make("dt", {}, name), make("dd", {}, value)));
  $("#summary").after(make("p", { class: "soft" }, unknowns(total).join(" ")));
}

showSummary();
showPlots();
showTable();
if (report.is_of_slots && report.advice.length) $("#groups").after(make("section", {}, make("h2", {}, "Lines to change"), adviceList(report.advice)));
$("#no-advice").append(...report.no_advice.map((each) => noAdvice(each.jobs, each.reason)));
