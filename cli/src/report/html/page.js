
const byId = (id) => document.getElementById(id);
const ANSWERS = { yes: "yes", "on-conditions": "on conditions", no: "no" };

// Strings among the children become text, never markup.
function element(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children);
  return node;
}

function readRecords() {
  const [loops, inputs] = [[], []];
  let files = {};
  for (const record of byId("records").textContent.split("\n").filter(Boolean).map((line) => JSON.parse(line))) {
    if ("input" in record) inputs.push(record.input);
    else if ("files" in record) files = record.files;
    else loops.push({ ...record, input: inputs.at(-1), number: loops.length });
  }
  return { loops, inputs, files };
}

const { loops, inputs, files } = readRecords();
const pathOf = (loop) => loop.source?.path ?? loop.input;
const placeOf = (loop) =>
  loop.source ? `${loop.source.file.split(/[\\/]/).at(-1)}:${loop.source.line}` : `${loop.input}, ${loop.title}`;
// A long name is cut, and its line is not.
const placeCell = (loop) => {
  const [, name, line] = placeOf(loop).match(/^(.*?)(:\d+)?$/s);
  return element("div", { className: "place" }, element("span", {}, name), line ?? "");
};
const byText = new Intl.Collator("en", { numeric: true }).compare;
const byAnswer = (key) => (a, b) => Object.keys(ANSWERS).indexOf(a[key]) - Object.keys(ANSWERS).indexOf(b[key]);
// The copies of one loop have one place, and so stay together.
const byPlace = (a, b) => byText(placeOf(a), placeOf(b)) || byText(pathOf(a), pathOf(b)) || a.number - b.number;
// The worst comes first, each with its colour.
const VERDICTS = { race: "no", unknown: "on-conditions", safe: "yes", "": "" };
const byVerdict = (a, b) => Object.keys(VERDICTS).indexOf(a.openmp) - Object.keys(VERDICTS).indexOf(b.openmp);
const WORK = "Operations in one entry to the loop, if each count that is not known is 100";
const roughly = (work) => (work < 1e15 ? COMPACT.format(work) : work.toExponential(0));
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 2 });
const COLUMNS = [
  { title: "Loop", order: byPlace, cell: (loop) => [placeCell(loop), "", pathOf(loop)] },
  { title: "Function", order: (a, b) => byText(a.function, b.function), cell: (loop) => [loop.function, "", loop.function] },
  { title: "Work", order: (a, b) => a.work - b.work, startsHigh: true, cell: (loop) => [roughly(loop.work), "number", WORK] },
  { title: "Vectorizable", order: byAnswer("vector"), cell: (loop) => [ANSWERS[loop.vector], loop.vector, ""] },
  { title: "Parallel", order: byAnswer("parallel"), cell: (loop) => [ANSWERS[loop.parallel], loop.parallel, ""] },
  { title: "Cause", order: (a, b) => byText(a.cause, b.cause), cell: (loop) => [loop.cause, "", loop.cause] },
  { title: "OpenMP", order: byVerdict, cell: (loop) => [loop.openmp, VERDICTS[loop.openmp], ""] },
].filter(({ title }) => title !== "OpenMP" || loops.some((loop) => loop.openmp));
let [sorted, shown, chosen] = [[], [], null];

function rowOf(loop) {
  const cells = COLUMNS.map(({ cell }) => cell(loop)).map(([text, className, title]) => element("td", { className, title }, text));
  return element("tr", { tabIndex: 0, onclick: () => choose(loop), onfocus: () => choose(loop) }, ...cells);
}

function sortBy(column) {
  const headings = [...byId("headings").children];
  const before = headings[column].ariaSort ?? (COLUMNS[column].startsHigh ? "ascending" : "descending");
  const sign = before === "ascending" ? -1 : 1;
  headings.forEach((heading, at) => (heading.ariaSort = at !== column ? null : sign > 0 ? "ascending" : "descending"));
  sorted = loops.toSorted((a, b) => sign * COLUMNS[column].order(a, b) || byPlace(a, b));
  filter();
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const hasWords = (loop) => {
    const text = `${pathOf(loop)}:${loop.source?.line} ${loop.input} ${loop.function}`.toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const agrees = (loop) => ["vector", "parallel", "cause"].every((key) => ["", loop[key]].includes(byId(key).value));
  shown = sorted.filter((loop) => agrees(loop) && hasWords(loop));
  const rows = document.createDocumentFragment();
  for (const loop of shown) rows.append((loop.row ??= rowOf(loop)));
  byId("loops").replaceChildren(rows);
  byId("count").value = shown.length === loops.length ? "" : `${shown.length} of ${loops.length}`;
}

function sourceOf({ source, accesses }) {
  const lines = source && Object.hasOwn(files, source.path) && files[source.path];
  if (!lines) {
    const why = source ? `${source.path} could not be read when this page was made.` : "Compile with -g to see the source.";
    return element("p", { className: "note" }, why);
  }
  const listing = element("pre", {});
  for (let number = source.line; number <= source.last_line && number in lines; number++) {
    const blocking = accesses.filter((access) => access.blocks && access.place?.[0] === number);
    const names = blocking.map((access) => access.title.replace(/ \([^()]*\)$/, "")).join(", ");
    const line = element("span", { className: names && "blocks" }, lines[number], names && element("mark", {}, `▴ ${names}`));
    line.dataset.line = number;
    listing.append(line);
  }
  return listing;
}

function graphOf(loop) {
  if (loop.accesses.length === 0) return [element("p", { className: "note" }, "The loop touches no memory.")];
  const kinds = ["flow", "anti", "output"].flatMap((kind) => [element("span", { style: `color: var(--${kind})` }, kind), " · "]);
  const key = "thick: carried by this loop · dashed: not exact · point at an arrow for its vectors";
  const cut = loop.is_cut ? ". Only a part is drawn; --json has it all." : "";
  return [element("p", { className: "note" }, ...kinds, key, cut), drawGraph(loop)];
}

function choose(loop) {
  if (chosen === loop) return;
  if (chosen) chosen.row.ariaSelected = null;
  chosen = loop;
  loop.row.ariaSelected = true;
  const rows = loop.rows.flatMap(([label, className, lines]) => [
    element("dt", {}, label),
    element("dd", { className }, ...lines.map((line) => element("div", {}, line))),
  ]);
  byId("detail").replaceChildren(
    element("h2", {}, loop.function),
    element("p", { className: "note" }, loop.title),
    sourceOf(loop),
    element("h3", {}, "Plans and checks"),
    element("dl", {}, ...rows),
    element("h3", {}, "Dependences"),
    ...graphOf(loop),
  );
  byId("detail").scrollTop = 0;
}

function fillMenu(key, choices) {
  const count = (value) => loops.filter((loop) => loop[key] === value).length;
  const options = choices.map(([value, text]) => element("option", { value }, `${text} (${count(value)})`));
  byId(key).append(element("option", { value: "" }, "any"), ...options);
}

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
byId("summary").append(`${counted(loops.length, "loop")} in ${inputs.length === 1 ? inputs[0] : counted(inputs.length, "file")}`);
fillMenu("vector", Object.entries(ANSWERS));
fillMenu("parallel", Object.entries(ANSWERS));
fillMenu("cause", [...new Set(loops.map((loop) => loop.cause))].filter(Boolean).sort().map((cause) => [cause, cause]));
COLUMNS.forEach(({ title }, column) =>
  byId("headings").append(element("th", { scope: "col" }, element("button", { onclick: () => sortBy(column) }, title))));
byId("filters").oninput = filter;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("loops").onkeydown = (event) => {
  const next = shown[shown.indexOf(chosen) + { ArrowDown: 1, ArrowUp: -1 }[event.key]];
  if (next) {
    event.preventDefault();
    next.row.focus();
  }
};
sortBy(0);
if (shown.length > 0) choose(shown[0]);
