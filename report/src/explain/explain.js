
// The panes, and the one selection that links them: a value, some rows of the listing, and a decision.

const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const HINT = "Click a line, a value or a block. ← and → step through the decisions; Esc clears the selection.";
/** A graph with more nodes than this is shown one neighbourhood at a time. */
const WHOLE_GRAPH = 40;

/** The function on show, with what has been worked out about it. */
let view;
/** `step` indexes the function's decisions. */
let selection;

function showFunction(func) {
  const neighbours = new Map();
  for (const [a, b] of func.interferences.flatMap(([a, b]) => [[a, b], [b, a]])) {
    neighbours.set(a, (neighbours.get(a) ?? new Set()).add(b));
  }
  const numbers = new Map(func.values.map((value, index) => [value.name, index]));
  view = { func, neighbours, numbers, colours: registerColours(func) };
  document.querySelector("main").classList.toggle("no-source", !data.source.length);
  document.querySelector("main").classList.toggle("no-graph", !neighbours.size);

  showTotals(func);
  show("source", data.source.map(sourceLine));
  show("mir", element("div", { class: "listing" }, func.rows.map(listingRow), drawRanges(func, view.colours)));
  byId("mir").style.setProperty("--lanes", `${byId("mir").querySelector("svg").getAttribute("width")}px`);
  show("assembly", batched(func.assembly.map(assemblyLine)));
  show("flow", drawFlow(func, byId("flow").clientWidth - 18));
  show("flow-unit", func.was_run ? "times run" : "estimated runs for each call");
  show("registers",
    [...view.colours].map(([name, colour]) => element("span", {}, element("i", { class: "key", style: `--cause:${colour}` }), name)),
    element("span", {}, element("i", { class: "key", style: "--cause:var(--memory)" }), "memory"));
  const actions = [...new Set(func.decisions.map(decision => decision.action))];
  show("action", element("option", { value: "" }, "all kinds"), actions.map(action => element("option", {}, action)));
  listDecisions();

  const hottest = func.blocks.reduce((a, b) => (b.runs > a.runs ? b : a));
  const inHottest = rowsWhere(row => func.blocks[row.block] === hottest);
  select({ rows: inHottest });
  select({});
}

function show(id, ...children) {
  byId(id).replaceChildren(fill(new DocumentFragment(), {}, children));
}

function showTotals(func) {
  const total = (count, name, key) => element("span", {}, key, element("b", {}, grouped(count)), ` ${name}`);
  show("totals", total(func.executed, func.was_run ? "executed" : "instructions, not run"),
    func.overhead.map(({ name, origin, count }) => total(count, name, element("i", { class: `key ${origin}` }))));
}

function sourceLine(line, index) {
  const hasFiles = data.source[0].file !== data.source.at(-1).file;
  return [
    hasFiles && line.number === 1 ? element("div", { class: "row label file" }, line.file) : null,
    element("div", { class: "row", "data-line": index }, element("span", { class: "margin" }, line.number), line.text),
  ];
}

function valueName(value, register) {
  const style = register ? `--held:${view.colours.get(register)}` : null;
  return element("span", { class: "value", "data-value": value, style }, view.func.values[value].name);
}

function listingRow(row, index) {
  const { func, numbers } = view;
  const words = row.text.split(/(%[^\s,:()]+)/).map(word => {
    const value = numbers.get(word);
    return value == null ? word : valueName(value, row.operands.find(operand => operand.value === value)?.register);
  });
  const isOver = row.pressure.some((live, bank) => live > func.available[bank]);
  const [ints, floats] = row.pressure;
  const title = `${ints} of ${func.available[0]} integer and ${floats} of ${func.available[1]} float registers wanted`;
  const runs = func.blocks[row.block].runs;
  return element("div", { class: `row ${row.kind}`, "data-row": index, title: row.reason },
    element("span", { class: isOver ? "margin over" : "margin", title }, floats ? `${ints}+${floats}` : ints),
    element("span", { class: "code" }, words),
    element("span", { class: "places" }, row.kind === "label" && runs != null ? `${grouped(runs)}×` : row.places));
}

function assemblyLine(line) {
  const [code, remark] = line.text.split(/\s+#(.*)/);
  return element("div", { class: `row ${line.kind}`, "data-row": line.row },
    element("span", { class: "margin", title: grouped(line.runs) }, brief(line.runs)),
    element("span", { class: "code" }, code),
    remark ? element("span", { class: "places" }, `#${remark}`) : null);
}

function listDecisions() {
  const { decisions } = view.func;
  const kind = byId("action").value;
  view.steps = [...decisions.keys()].filter(step => !kind || decisions[step].action === kind);
  const item = step => {
    const { action, value, other, register, reason } = decisions[step];
    return element("div", { class: `row decision ${action}`, "data-step": step },
      element("span", { class: "margin" }, step + 1),
      element("b", {}, action),
      element("span", {}, valueName(value, view.colours.has(register) ? register : null),
        other == null ? null : [action === "coalesce" ? " with " : " for ", valueName(other)],
        register ? ` (${register})` : null,
        element("span", { class: "reason" }, ` ${reason}`)));
  };
  show("decisions", decisions.length ? batched(view.steps.map(item)) : element("p", {}, "The allocator recorded no decisions."));
  byId("slider").max = view.steps.length;
}

const rowsWhere = test => [...view.func.rows.keys()].filter(index => test(view.func.rows[index]));

/** Marks a selection in every pane, and brings it into view in all but the one that was `clicked`. */
function select({ value, rows = [], line, step }, clicked) {
  const { func } = view;
  selection = { value, step };
  const chosen = new Set(rows);
  const lines = new Set([line, ...rows.map(row => func.rows[row].line)]);
  const blocks = new Set(rows.map(row => func.rows[row].block));
  const wanted = [];
  const mark = (pane, key, test) => {
    let first;
    for (const node of byId(pane).querySelectorAll(`[data-${key}]`)) {
      if (node.classList.toggle("chosen", test(Number(node.dataset[key])))) first ??= node;
    }
    if (first && byId(pane) !== clicked && key !== "value") wanted.push([first, byId(pane)]);
  };
  mark("source", "line", index => lines.has(index));
  mark("mir", "row", index => chosen.has(index));
  mark("mir", "value", index => index === value);
  mark("assembly", "row", index => chosen.has(index));
  mark("flow", "block", index => blocks.has(index));
  mark("decisions", "step", index => index === step);

  const states = statesAfter(step);
  for (const lane of byId("mir").querySelectorAll("g")) {
    lane.classList.toggle("undecided", states.get(Number(lane.dataset.value))?.isDecided === false);
  }
  byId("mir").classList.toggle("focused", value != null);
  showGraph(states);
  wanted.forEach(([node, pane]) => reveal(node, pane));
  const position = view.steps.indexOf(step) + 1;
  byId("slider").value = position;
  show("position", `${position} / ${view.steps.length}`);
  show("status", value == null ? func.rows[rows[0]]?.reason ?? HINT : describe(value));
}

/** Scrolls one pane, and never the page, until an element is in sight. */
function reveal(node, pane) {
  const [inner, outer] = [node.getBoundingClientRect(), pane.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom - ROW) pane.scrollTop += inner.top - outer.top - outer.height / 3;
  if (node instanceof SVGElement) pane.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
}

/** What the allocator had made of each value by a step. With no step there is nothing to add to the result. */
function statesAfter(step) {
  const states = new Map();
  if (step == null) return states;
  view.func.decisions.forEach(({ action, value, other, register }, index) => {
    const state = states.get(value) ?? { isDecided: false };
    if (index <= step) {
      state.mergedInto = action === "coalesce" ? other : null;
      state.isRemoved = action === "simplify" || action === "coalesce";
      state.isDecided ||= !state.isRemoved && action !== "freeze";
      // Its later registers are those of short pieces, which are no nodes of the graph.
      state.isSpilled ||= action === "spill";
      state.register = action === "spill" || action === "evict" ? null : register ?? state.register;
    }
    states.set(value, state);
  });
  for (const state of states.values()) {
    const { isDecided, register } = states.get(state.mergedInto) ?? state;
    Object.assign(state, { isDecided, register });
  }
  return states;
}

function showGraph(states) {
  const { func, neighbours, colours } = view;
  if (!neighbours.size) return;
  // A value that is no node itself may have been merged into one.
  const merger = func.decisions.find(it => it.action === "coalesce" && it.value === selection.value);
  const chosen = neighbours.has(selection.value) ? selection.value : merger?.other;
  const look = value => {
    const state = states.get(value);
    const register = state ? state.register : func.values[value].homes.find(home => home.register)?.register;
    const isStored = state ? state.isSpilled || (state.isDecided && !register) : func.values[value].homes.some(home => !home.register);
    return {
      colour: isStored ? "var(--memory)" : colours.get(register) ?? "var(--paper)",
      class: `${value === chosen ? "chosen" : ""} ${state?.isRemoved && !state.isSpilled ? "removed" : ""}`,
    };
  };
  const busiest = () => [...neighbours].reduce((a, b) => (b[1].size > a[1].size ? b : a))[0];
  const centre = neighbours.size <= WHOLE_GRAPH ? null : neighbours.has(chosen) ? chosen : busiest();
  const all = [...(centre == null ? neighbours.keys() : neighbours.get(centre))].sort((a, b) => a - b);
  const ring = all.slice(0, 2 * WHOLE_GRAPH);
  const pane = byId("graph");
  show("graph", drawGraph(func, neighbours, ring, centre, look, [pane.offsetWidth - 18, Math.max(pane.clientHeight - 6, 6.5 * ring.length + 24)]));
  const shown = ring.length < all.length ? `${ring.length} of the ${all.length}` : `the ${all.length}`;
  show("graph-scope", centre == null ? `${all.length} values` : `${shown} neighbours of ${func.values[centre].name}`);
}

function describe(value) {
  const { rows, values } = view.func;
  const homes = new Set(values[value].homes.map(home => home.register ?? "memory"));
  const own = rows.filter(row => row.operands.some(operand => operand.value === value));
  const edits = view.func.overhead.map(({ name, origin }) => [name, own.filter(row => row.kind === origin).length]);
  const reason = own.find(row => row.reason)?.reason;
  return [
    element("b", {}, values[value].name),
    homes.size ? ` is finally kept in ${[...homes].join(", ")}` : " is finally kept nowhere",
    edits.filter(([, count]) => count).map(([name, count]) => ` · ${name}: ${count}`),
    reason ? ` · stored because ${reason}` : null,
  ];
}

const rowsOf = value => rowsWhere(row => row.operands.some(operand => operand.value === value));

function selectStep(step, clicked) {
  const decision = view.func.decisions[step];
  if (!decision) return select({});
  select({ step, value: decision.value, rows: decision.row == null ? rowsOf(decision.value) : [decision.row] }, clicked);
}

function stepBy(distance) {
  const position = Math.min(view.steps.indexOf(selection.step) + distance, view.steps.length - 1);
  selectStep(view.steps[position]);
}

document.querySelector("main").addEventListener("click", ({ target }) => {
  const pane = target.closest(".content");
  if (!pane) return;
  const number = key => (node => (node ? Number(node.dataset[key]) : null))(target.closest(`[data-${key}]`));
  const [step, value, block, row, line] = ["step", "value", "block", "row", "line"].map(number);
  if (step != null) selectStep(step, pane);
  else if (value != null) select({ value, rows: rowsOf(value) }, pane);
  else if (block != null) select({ rows: rowsWhere(row => row.block === block) }, pane);
  else if (row != null) select({ rows: [row] }, pane);
  else if (line != null) select({ line, rows: rowsWhere(row => row.line === line) }, pane);
});

document.addEventListener("keydown", event => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const stride = event.shiftKey ? 10 : 1;
  const keys = {
    ArrowRight: () => stepBy(stride),
    ArrowLeft: () => stepBy(-stride),
    Home: () => selectStep(view.steps[0]),
    End: () => selectStep(view.steps.at(-1)),
    Escape: () => select({}),
  };
  if (!keys[event.key]) return;
  event.preventDefault();
  keys[event.key]();
});

byId("previous").onclick = () => stepBy(-1);
byId("next").onclick = () => stepBy(1);
byId("slider").oninput = ({ target }) => selectStep(view.steps[target.value - 1]);
byId("action").onchange = () => {
  listDecisions();
  selectStep(view.steps[0]);
};
byId("function").onchange = ({ target }) => showFunction(data.functions[target.selectedIndex]);
window.onresize = () => showGraph(statesAfter(selection.step));

// The page opens on the function where allocation cost most.
const overheadOf = func => func.overhead.reduce((sum, cause) => sum + cause.count, 0);
const costliest = data.functions.reduce((a, b) => ((overheadOf(b) - overheadOf(a) || b.executed - a.executed) > 0 ? b : a));
show("function", data.functions.map(func => element("option", { selected: func === costliest ? "" : null }, func.name)));
showFunction(costliest);
