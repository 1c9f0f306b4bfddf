// Elements, and the three drawings: live ranges, control flow and interference.
// Text only ever enters the page as text nodes.
"use strict";

const ROW = 18;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) if (value != null) node.setAttribute(name, value);
  for (const child of children.flat(2)) if (child != null) node.append(child);
  return node;
}
const element = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const greatest = (numbers, least) => numbers.reduce((a, b) => Math.max(a, b), least);
const formatter = options => (format => count => (count == null ? "" : format(count)))(new Intl.NumberFormat("en", options).format);
const grouped = formatter({});
const brief = formatter({ notation: "compact", maximumSignificantDigits: 3 });

/** Rows in batches, each of which the browser lays out only when it comes into sight. */
function batched(rows) {
  const SIZE = 64;
  return Array.from({ length: Math.ceil(rows.length / SIZE) }, (_, index) => {
    const batch = rows.slice(index * SIZE, (index + 1) * SIZE);
    return element("div", { class: "batch", style: `contain-intrinsic-height:${batch.length * ROW}px` }, batch);
  });
}

/** A colour for each register in use, with those that come early far apart in hue. */
function registerColours(func) {
  const registers = new Set(func.values.flatMap(value => value.homes.map(home => home.register)).filter(Boolean));
  const colour = index => `oklch(${[0.58, 0.7, 0.48][index % 3]} 0.15 ${(255 + 137.5 * index) % 360})`;
  return new Map([...registers].sort().map((register, index) => [register, colour(index)]));
}

/** One lane for each value, beside the listing: wide in a register, grey in memory, dotted where it is nowhere. */
function drawRanges(func, colours) {
  const lanes = greatest(func.values.map(value => value.lane + 1), 1);
  const pitch = Math.max(4, Math.min(12, Math.floor(170 / lanes)));
  const centre = value => 6 + pitch * (value.lane + 0.5);
  const stretch = (value, start, end, attributes, title) =>
    shape("line", { x1: centre(value), x2: centre(value), y1: (start * ROW) / 2, y2: (end * ROW) / 2, ...attributes },
      shape("title", {}, `${value.name} ${title}`));
  const groups = func.values.map((value, index) => value.lane == null ? null : shape("g", { "data-value": index },
    value.live.map(([start, end]) => stretch(value, start, end, { class: "live" }, "is live")),
    value.homes.map(({ register, start, end }) => register
      ? stretch(value, start, end, { class: "held", stroke: colours.get(register), "stroke-width": pitch * 0.62 }, `in ${register}`)
      : stretch(value, start, end, { class: "stored", "stroke-width": pitch * 0.3 }, "in memory"))));

  const size = Math.max(3, pitch * 0.42);
  const store = `m${-size} ${-size}l${2 * size} ${size}l${-2 * size} ${size}z`;
  const load = `m${size} ${-size}l${-2 * size} ${size}l${2 * size} ${size}z`;
  const diamond = `m0 ${-size}l${size} ${size}l${-size} ${size}l${-size} ${-size}z`;
  const marks = { spill: store, save: store, reload: load, restore: load, remat: load, move: diamond };
  func.rows.forEach((row, index) => {
    for (const operand of row.operands.filter(operand => groups[operand.value])) {
      const [x, y] = [centre(func.values[operand.value]), (index + 0.5) * ROW];
      if (marks[row.kind]) groups[operand.value].append(shape("path", { class: `edit ${row.kind}`, d: `M${x} ${y}${marks[row.kind]}` }));
      else groups[operand.value].append(shape("circle", { class: operand.is_def ? "def" : "use", cx: x, cy: y, r: pitch * 0.22 }));
    }
  });
  return shape("svg", { class: "ranges", width: lanes * pitch + 12, height: func.rows.length * ROW }, groups);
}

/** Blocks in layers by their longest path from the entry, shaded by how often they ran. */
function drawFlow(func, room) {
  const [width, height, across, down] = [84, 22, 98, 42];
  const layers = [];
  const places = func.blocks.map(() => ({ layer: 0 }));
  func.blocks.forEach((block, index) => {
    const place = places[index];
    place.column = (layers[place.layer] ??= []).push(index) - 1;
    for (const next of block.successors.filter(next => next > index)) {
      places[next].layer = Math.max(places[next].layer, place.layer + 1);
    }
  });
  const total = Math.max(room, greatest(layers.map(layer => layer.length), 1) * across + 90);
  for (const place of places) {
    place.x = total / 2 + (place.column - (layers[place.layer].length - 1) / 2) * across;
    place.y = 22 + place.layer * down;
  }

  const edge = (from, to) => {
    const span = to.layer - from.layer;
    const bow = Math.min(58, 20 + 7 * Math.abs(span));
    const side = span > 0 ? 1 : -1;
    const [x1, x2, lift] = [from.x + (side * width) / 2, to.x + (side * width) / 2, span ? 0 : 6];
    const outside = side * Math.max(side * x1, side * x2) + side * bow;
    const d = span === 1
      ? `M${from.x} ${from.y + height / 2}L${to.x + Math.sign(from.x - to.x) * 14} ${to.y - height / 2}`
      : `M${x1} ${from.y + lift}C${outside} ${from.y + lift} ${outside} ${to.y - lift} ${x2} ${to.y - lift}`;
    return shape("path", { d, class: span > 0 ? "edge" : "edge back", "marker-end": "url(#arrow)" });
  };
  const weight = block => (func.was_run ? block.runs : block.frequency);
  const hottest = greatest(func.blocks.map(weight), 1);
  const node = (block, index) =>
    shape("g", { class: "block", "data-row": block.row, "data-block": index, transform: `translate(${places[index].x} ${places[index].y})` },
      shape("title", {}, `${block.name}: ${grouped(weight(block))}`),
      shape("rect", { x: -width / 2, y: -height / 2, width, height, rx: 5, fill: `hsl(28 95% ${99 - 26 * Math.sqrt(weight(block) / hottest)}%)` }),
      shape("text", { x: 7 - width / 2, y: 4, class: "name" }, block.name),
      shape("text", { x: width / 2 - 7, y: 4, "text-anchor": "end" }, brief(weight(block))));
  return shape("svg", { width: total, height: layers.length * down + 4 },
    shape("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" },
      shape("path", { d: "M0 0L8 4L0 8z" })),
    func.blocks.map((block, index) => block.successors.map(next => edge(places[index], places[next]))),
    func.blocks.map(node));
}

/** The `ring` of values on an ellipse, around one in the centre if there is one. `look` gives each its colour and class. */
function drawGraph(func, neighbours, ring, centre, look, [width, height]) {
  const places = new Map(ring.map((value, index) => {
    const angle = (2 * Math.PI * (index + 0.5)) / ring.length;
    const [across, up] = [Math.sin(angle), Math.cos(angle)];
    // Spaced evenly in height, so that the names never overlap.
    const level = 1 - 2 * Math.abs((2 * (index + 0.5)) / ring.length - 1);
    const y = ring.length > 10 ? level : -up;
    const x = ring.length > 10 ? Math.sign(across) * Math.sqrt(1 - 0.92 * level * level) : across;
    return [value, { x: width / 2 + x * (width / 2 - 100), y: height / 2 + y * (height / 2 - 12), side: across < 0 ? -1 : 1 }];
  }));
  if (centre != null) places.set(centre, { x: width / 2, y: height / 2, side: 1 });

  const edges = [...places].map(([value, from]) =>
    [...neighbours.get(value)].filter(other => other < value && places.has(other)).map(other => {
      const [to, classes] = [places.get(other), `${look(value).class} ${look(other).class}`];
      return shape("line", { x1: from.x, y1: from.y, x2: to.x, y2: to.y, class: classes });
    }));
  const nodes = [...places].map(([value, { x, y, side }]) =>
    shape("g", { "data-value": value, class: look(value).class },
      shape("title", {}, `${func.values[value].name}: ${neighbours.get(value).size} neighbours`),
      shape("circle", { cx: x, cy: y, r: 5.5, fill: look(value).colour }),
      shape("text", { x: x + 9 * side, y: y + 3.5, "text-anchor": side < 0 ? "end" : "start" }, func.values[value].name)));
  return shape("svg", { width, height }, edges, nodes);
}
