"use strict";

const ROW_HEIGHT = 26;
const LANE_WIDTH = 9;
const CHARACTER_WIDTH = 7.6;

function shape(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

// Each edge gets the nearest lane in which it meets no other, shorter edges first.
function assignLanes(spans) {
  const lanes = [];
  for (const span of [...spans].sort((a, b) => Math.abs(a.from - a.to) - Math.abs(b.from - b.to))) {
    const [top, bottom] = [Math.min(span.from, span.to), Math.max(span.from, span.to)];
    const free = lanes.findIndex((taken) => taken.every(([start, end]) => end < top || bottom < start));
    span.lane = free < 0 ? lanes.push([]) - 1 : free;
    lanes[span.lane].push([top, bottom]);
  }
  return lanes.length;
}

// The accesses from top to bottom, with their dependences as arrows at the left.
function drawGraph({ accesses, edges }) {
  const rows = new Map(accesses.map((access, row) => [access.id, row]));
  const spans = edges.map((edge) => ({ edge, from: rows.get(edge.source), to: rows.get(edge.sink) }));
  const left = 16 + LANE_WIDTH * assignLanes(spans);
  const middle = (row) => ROW_HEIGHT * (row + 0.5);
  const arrows = spans.map(({ edge, from, to, lane }) => {
    const [start, end, turn] = [middle(from) - 4, middle(to) + 4, left - 14 - LANE_WIDTH * lane];
    const line = {
      class: edge.is_carried ? "edge carried" : "edge",
      d: `M${left} ${start}H${turn}V${end}H${left - 6}`,
      "stroke-dasharray": edge.is_exact ? "none" : "4 3",
    };
    const tip = shape("title", {}, `${edge.kind} #${edge.source} → #${edge.sink}  ${edge.vectors}`);
    const head = shape("path", { d: `M${left} ${end}l-7 -3.5v7z`, stroke: "none" });
    return shape("g", { style: `stroke: var(--${edge.kind}); fill: var(--${edge.kind})` }, tip, shape("path", line), head);
  });
  const labels = accesses.map(({ title, blocks, writes }, row) =>
    shape("text", { x: left + 6, y: middle(row), class: `${blocks ? "blocks" : ""} ${writes ? "writes" : ""}` }, title));
  const width = left + 12 + CHARACTER_WIDTH * Math.max(...accesses.map((access) => access.title.length));
  const size = { width, height: ROW_HEIGHT * accesses.length, role: "img", "aria-label": "The dependence graph" };
  return shape("svg", size, ...arrows, ...labels);
}
