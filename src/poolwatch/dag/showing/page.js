const report = JSON.parse(document.getElementById("data").textContent);
const PAGE = 100, KIB = 2 ** 10, MIB = 2 ** 20, length = Math.max(report.length, 1);
const $ = (selector) => document.querySelector(selector);
const critical = new Set(report.critical_path), details = new Map(report.details), texts = report.texts;

const nodes = report.rows.map(([label, job, status, tries, host, wait, run, cores, memory, disk, gpus, asked, marks, remarks, cause, blockers, timeline], place) => ({
  label, job, tries, wait, run, cores, gpus, timeline, place,
  status: texts[status], host: texts[host] || null, marks: texts[marks], remarks: texts[remarks], cause: texts[cause],
  blockers: texts[blockers], isOpen: false, memory: memory && memory * KIB, disk: disk && disk * KIB, asked: texts[asked], begins: timeline[1] ?? null,
}));

// A timeline is a list of kind, pause before, and length.
function stretches(node) {
  const found = [];
  for (let index = 0, reached = 0; index < node.timeline.length; index += 3) {
    const from = reached + node.timeline[index + 1];
    found.push([report.kinds[node.timeline[index]], from, (reached = from + node.timeline[index + 2])]);
  }
  return found;
}

const share = (seconds) => `${(100 * seconds) / length}%`;
const plural = (number, word, ending = "s") => `${number} ${word}${number === 1 ? "" : ending}`;
const some = ([number, names]) => names.join(", ") + (number > names.length ? ` and ${number - names.length} more` : "");
const swatch = (kind, text) => make("span", {}, make("i", { class: kind }), text);

function track(node) {
  const bar = ([kind, from, to]) => make("i", { class: kind, title: `${kind}, ${duration(to - from)}`, style: `left:${share(from)};width:${share(to - from)}` });
  return node.timeline.length ? make("div", { class: "track" }, ...stretches(node).map(bar)) : "";
}

function curves(job, [cpus, memory, disk, gpus]) {
  const starts = report.curves[job.job_id], first = starts[0][0];
  const seconds = Math.max(most(starts.map(([started, rows]) => started - first + rows.at(-1)[0])), 0.1);
  const lines = (pick) => starts.map(([started, rows]) => ({ points: pick(rows).map(([t, v]) => [t + started - first, v]) }));
  // The kernel counts CPU in hundredths of a second, so a rate over less than half a second is mostly noise.
  const rates = (rows) => {
    const kept = rows.reduce((all, row) => (row[0] - all.at(-1)[0] >= 0.5 ? [...all, row] : all), [rows[0]]);
    return kept.slice(1).flatMap((row, index) => {
      const rate = Math.max((row[1] - kept[index][1]) / (row[0] - kept[index][0]), 0);
      return [[kept[index][0], rate], [row[0], rate]];
    });
  };
  const column = (index, unit) => (rows) => rows.filter((row) => row[index] != null).map((row) => [row[0], row[index] * unit]);
  const figure = (title, pick, asked, format) => {
    const drawn = lines(pick), width = Math.min(390, $(".wide").clientWidth - 20);
    if (!drawn.some((line) => line.points.length > 1)) return "";
    return make("div", {}, make("h3", {}, title), chart(title, drawn, { width, height: 150, seconds, asked, format }));
  };
  const soFar = job.sampled ? "" : ", peak so far";
  return make("div", { class: "curves" },
    figure("Cores in use", (rows) => rates(rows.filter((row) => row[1] != null)), cpus, count),
    figure(`Memory${soFar}`, (rows) => column(2, KIB)(rows).filter((point) => point[1]), memory * MIB, size),
    figure(`Scratch disk${soFar}`, column(3, KIB), disk * MIB, size),
    figure("GPUs in use, average so far", column(4, 1), gpus, count));
}

const SOURCES = {
  cgroup: "memory is from the job's cgroup",
  proportional: "memory is from its processes' shares and its files in memory",
  htcondor: "the figures are HTCondor's, which can miss a brief peak and count shared pages again",
};
const ending = (job) => job.status + (job.exit_signal ? ` (signal ${job.exit_signal})` : job.exit_code ? ` (exit ${job.exit_code})` : "");
const errorTail = (failure) =>
  failure?.error_tail.length ? [make("div", { class: "soft" }, `The end of ${failure.error_file}:`), make("pre", {}, failure.error_tail.join("\n"))] : [];

function jobDetail(job, asked) {
  const moved = (verb, key) => job[key] != null && `${verb} ${job.lower_bounds?.includes(key) ? "≥ " : ""}${size(job[key])}`;
  const facts = [
    moved("read", "read_bytes"), moved("wrote", "written_bytes"), job.peak_processes && `up to ${plural(job.peak_processes, "process", "es")}`,
    SOURCES[job.memory_source], job.peak_gpu_memory_bytes && `GPU memory peaks at ${size(job.peak_gpu_memory_bytes)}`, ...(job.tool_outputs ?? []),
  ];
  return make("div", {},
    make("h3", {}, `Try ${job.attempt}, job ${job.job_id}${job.host ? ` on ${job.host}` : ""}: ${ending(job)}`),
    make("div", { class: "soft" }, facts.filter(Boolean).join(" · ")), report.curves[job.job_id] ? curves(job, asked) : "");
}

const isScript = (failure) => ["PRE", "POST"].includes(failure?.part);
const spent = (seconds) => Object.entries(seconds).filter(([, each]) => each);
const WAITS = { dagman: "for DAGMan", queue: "in the queue", held: "on hold" };
const waited = (seconds) => spent(seconds).map(([kind, each]) => `${duration(each)} ${WAITS[kind]}`).join(" and ");

function detail(node) {
  const [total, jobs, failure] = details.get(node.label) ?? [0, [], null];
  const said = [
    node.blockers.length && `It never ran, since it needs ${node.blockers.join(", ")}, which failed.`,
    isScript(failure) && `Its ${failure.part} script failed, on the access point.`,
    failure?.reason, failure?.blocked.length && `blocks ${failure.blocked.join(", ")}`, ...node.remarks,
    stretches(node).map(([kind, from, to]) => `${kind === "waiting" ? WAITS.queue : kind} ${duration(to - from)}`).join(" → "),
    !node.job && !node.blockers.length && "It has had no job.",
    total > jobs.length && `This page has ${jobs.length} of its ${total} jobs.`,
    node.job && !details.has(node.label) && "In a DAG this large, only failed, critical, large and slow nodes have their curves here.",
  ];
  return make("tr", { class: "detail" }, make("td", { colspan: COLUMNS.length },
    ...said.filter(Boolean).map((line) => make("div", {}, line)), ...errorTail(failure), ...jobs.map((job) => jobDetail(job, node.asked))));
}

const mark = (node, key) => (key === "peak_memory_bytes" && node.marks.includes("rough") ? "~ " : node.marks.includes(key) ? "≥ " : "");
const ofJob = (text) => (node) => (node.job ? text(node) : "");

// A column of use against a request, which is the node's `asked` at that place, in that unit.
function against(name, key, place, unit, format, marked) {
  const asked = (node) => node.asked[place] && node.asked[place] * unit;
  return {
    heading: `${name}\nused / asked`, key, style: (node) => (asked(node) && node[key] > 1.2 * asked(node) ? "over" : ""),
    text: (node) => (node.job && (asked(node) || key !== "gpus") ? `${mark(node, marked)}${format(node[key])} / ${format(asked(node))}` : ""),
  };
}

// Find looks in each column's text, so it matches all that a row shows.
const COLUMNS = [
  { heading: "Node", key: "label", rises: true, text: (node) => node.label, tag: (node) => (critical.has(node.label) ? "critical" : "") },
  { heading: "Status", key: "status", rises: true, text: (node) => node.status, tag: (node) => node.cause, style: (node) => node.status },
  { heading: "Job", key: "number", rises: true, text: (node) => node.job },
  { heading: "Machine\nof the job", key: "host", rises: true, text: (node) => node.host ?? "" },
  { heading: "Tries", key: "tries", text: (node) => `${node.tries}` },
  { heading: "Waited\nidle or held", key: "wait", text: ofJob((node) => duration(node.wait)) },
  { heading: "Ran", key: "run", text: ofJob((node) => duration(node.run)) },
  against("Cores", "cores", 0, 1, count, "cpu_seconds"),
  against("Memory", "memory", 1, MIB, size, "peak_memory_bytes"),
  against("Disk", "disk", 2, MIB, size, "peak_disk_bytes"),
  ...(nodes.some((node) => node.asked[3]) ? [against("GPUs", "gpus", 3, 1, count)] : []),
  { heading: "Timeline", key: "begins", rises: true, text: () => "", drawn: track },
];

let shown = nodes, first = 0, order = {}, filtered = "";

function cell(column, node) {
  const text = column.text(node), tag = column.tag?.(node);
  return make("td", { "data-label": column.heading.split("\n")[0] },
    text && make("span", { class: column.style?.(node) ?? "" }, text), ...(tag ? [" ", make("span", { class: "tag" }, tag)] : []), column.drawn?.(node) ?? "");
}

function rows(node) {
  const style = critical.has(node.label) ? "job critical" : "job";
  const line = make("tr", { class: style, tabindex: 0, "aria-expanded": node.isOpen }, ...COLUMNS.map((column) => cell(column, node)));
  const toggle = () => {
    node.isOpen = !node.isOpen;
    line.ariaExpanded = `${node.isOpen}`;
    node.isOpen ? line.after(detail(node)) : line.nextSibling.remove();
  };
  line.addEventListener("click", () => getSelection().containsNode(line, true) && !getSelection().isCollapsed || toggle());
  line.addEventListener("keydown", (event) => {
    if (!["Enter", " "].includes(event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    toggle();
  });
  return node.isOpen ? [line, detail(node)] : [line];
}

function showFrom(index) {
  first = index;
  $("#jobs tbody").replaceChildren(...shown.slice(first, first + PAGE).flatMap(rows));
  $("#range").textContent = shown.length ? `${first + 1}–${Math.min(first + PAGE, shown.length)} of ${shown.length}` : "none";
  // A disabled button would lose the focus.
  $("#previous").ariaDisabled = `${first === 0}`;
  $("#next").ariaDisabled = `${first + PAGE >= shown.length}`;
}

function refilter() {
  filtered = $("#filter").value;
  const wanted = filtered.toLowerCase().trim().replace(/\s+/g, " ");
  const text = (node) => COLUMNS.flatMap((column) => [column.text(node), column.tag?.(node)]).filter(Boolean).join(" ").toLowerCase();
  shown = wanted ? nodes.filter((node) => (node.text ??= text(node)).includes(wanted)) : nodes;
  showFrom(0);
}

function sortBy(column, heading) {
  const { key } = column, byName = new Intl.Collator(undefined, { numeric: true }).compare;
  order = { key, sign: order.key === key ? -order.sign : column.rises ? 1 : -1 };
  if (key === "number") for (const node of nodes) node.number = node.job ? parseInt(node.job) : null;
  const compare = (a, b) => (a == null || b == null ? (a == null) - (b == null) : order.sign * (typeof a === "string" ? byName(a, b) : a - b));
  nodes.sort((a, b) => compare(a[key], b[key]) || a.place - b.place);
  for (const other of document.querySelectorAll("th[aria-sort]")) {
    other.removeAttribute("aria-sort");
    other.querySelector("b").textContent = "";
  }
  heading.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
  heading.querySelector("b").textContent = order.sign > 0 ? " ▲" : " ▼";
  refilter();
}

function list(section, number, items) {
  $(section).hidden = !number;
  $(`${section} ul`).append(...items.map((parts) => make("li", {}, ...parts)));
  if (number > items.length) $(`${section} ul`).append(make("li", {}, `and ${number - items.length} more`));
}

function showSummary() {
  $("#status").append(make("span", { class: report.status }, ending(report)));
  $("#made").append("Made ", make("time", {}, new Date(report.made * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" })));
  const problems = [...(report.error ? [`DAGMan could not run it: ${report.error}`] : []), report.absence, report.stopped_by, ...report.problems].filter(Boolean);
  list("#problems", problems.length, problems.slice(0, 20).map((each) => [each]));
  const statuses = new Map(), peak = most(nodes.map((node) => node.memory ?? -1));
  for (const node of nodes) statuses.set(node.status, (statuses.get(node.status) ?? 0) + 1);
  for (const [name, value] of [
    ["Nodes", nodes.length], ...[...statuses].map(([status, number]) => [status[0].toUpperCase() + status.slice(1), number]),
    ["Sampled", report.sampled], [report.runs.length > 1 ? `Elapsed in ${report.runs.length} runs` : "Elapsed", duration(report.elapsed_seconds)],
    ["CPU time", duration(report.cpu_seconds)], ["Peak memory", size(peak < 0 ? null : peak)],
  ]) $("#summary").append(make("div", {}, make("dt", {}, name), make("dd", {}, value)));
}

function where({ example, hosts }) {
  if (!isScript(example)) return hosts[0] && `On ${some(hosts)}.`;
  return `The script ran on the access point${hosts[0] ? `, and the job before it on ${some(hosts)}` : ""}.`;
}

// The table's wait is the job's alone, so a wait here always says what it was for.
const spentOn = (seconds, waits) => spent(seconds).map(([kind, each]) => [kind, `${kind} ${kind === "waiting" ? waited(waits) : duration(each)}`]);

function showAnswers() {
  list("#failures", report.failures[0], report.failures[1].map((group) => [
    make("b", {}, some(group.nodes)), `: ${group.explanation}`,
    make("div", {}, [where(group), group.blocked[0] && `Blocks ${some(group.blocked)}.`].filter(Boolean).join(" ")),
    ...errorTail(group.example),
  ]));
  list("#path", critical.size, report.steps.map((step) =>
    [make("b", {}, step.node), `: ${spentOn(step.seconds, step.waiting_seconds).map(([, text]) => text).join(", ") || "no time"}`]));
  $("#path .split").append(...spent(report.critical_path_seconds).map(([kind, seconds]) => make("i", { class: kind, style: `flex:${seconds}` })));
  $("#path .key").append(...spentOn(report.critical_path_seconds, report.critical_path_waiting_seconds).map((each) => swatch(...each)));
  list("#advice", report.advice[0], report.advice[1].map((each) =>
    [...(each.line ? [make("code", {}, each.line), " in "] : []), `${each.submit_file} (${plural(each.nodes, "node")}): ${each.reason}.`]));
  const remarks = new Map();
  for (const node of nodes) for (const remark of node.remarks) (remarks.get(remark) ?? remarks.set(remark, []).get(remark)).push(node.label);
  list("#remarks", remarks.size, [...remarks].slice(0, 20).map(([remark, names]) => [make("b", {}, some([names.length, names.slice(0, 5)])), `: ${remark}.`]));
}

function countOverTime(kinds) {
  const steps = 500, change = new Array(steps + 2).fill(0), step = (time) => Math.min(Math.max(Math.round((time / length) * steps), 0), steps);
  for (const node of nodes)
    for (const [kind, from, to] of stretches(node))
      if (kinds.includes(kind)) { change[step(from)]++; change[to >= length ? steps + 1 : step(to)]--; }
  let number = 0;
  return change.slice(0, -1).map((delta, index) => [(index / steps) * length, (number += delta)]);
}

function showTable() {
  for (const column of COLUMNS) {
    const button = make("button", {}, column.heading, make("b", {})), heading = make("th", {}, button);
    button.addEventListener("click", () => sortBy(column, heading));
    $("#jobs thead tr").append(heading);
  }
  const scale = ticks(length, 5, duration).filter((time) => time < 0.86 * length);
  $("#jobs th:last-child").append(make("div", { class: "scale" }, ...scale.map((time) => make("span", { style: `left:${share(time)}` }, duration(time)))));
  $("#kinds").append(...report.kinds.map((kind) => swatch(kind, kind)));
  $("#filter").addEventListener("input", refilter);
  // Back fills the field in again, and sends no input event.
  addEventListener("pageshow", () => setTimeout(() => $("#filter").value === filtered || refilter()));
  $("#previous").addEventListener("click", () => first && showFrom(first - PAGE));
  $("#next").addEventListener("click", () => first + PAGE < shown.length && showFrom(first + PAGE));
  showFrom(0);
}

showSummary();
showAnswers();
showTable();
const busy = [
  { points: countOverTime(["waiting", "held"]), style: "waiting", name: "waiting" },
  { points: countOverTime(["scripts", "transfer", "running", "lost"]), name: "running" },
];
const showOverview = () => $("#overview").replaceChildren(
  chart("Nodes over time", busy, { width: $("#overview").clientWidth, height: 130, seconds: length, format: String }));
showOverview();
addEventListener("resize", showOverview);
