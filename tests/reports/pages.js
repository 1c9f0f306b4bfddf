// What a user does with each page. The verdict is left in the title.

const all = selector => [...document.querySelectorAll(selector)];
const text = selector => all(selector).map(node => node.textContent).join("\n");
const holding = (selector, words) => all(selector).find(node => node.textContent.includes(words));
const click = node => node.dispatchEvent(new MouseEvent("click", { bubbles: true }));
const press = key => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const choose = (id, value) => Object.assign(document.getElementById(id), { value }).dispatchEvent(new Event("change"));

function expect(holds, claim) {
  if (!holds) throw new Error(claim);
}

function play(scenario) {
  let verdict = "passed";
  window.onerror = message => (verdict = message);
  try {
    scenario();
  } catch (error) {
    verdict = error.message;
  }
  document.title = verdict;
}

function explanation() {
  expect(document.title !== "obeyed" && !all("img").length && text("#source").includes("<img src=x>"), "source stays text");
  expect(all("#function")[0].value === "mix", "it opens on the costliest function");
  expect(all("#mir .held").length && all("#mir .stored").length && all("#mir .edit.spill").length, "ranges are drawn");
  expect(text("#flow").includes("100"), "blocks have their counts");

  click(holding("#source .row", "sum += alpha * gamma"));
  expect(text("#mir .row.chosen").includes("mul %"), "a source line selects its machine IR");
  expect(text("#assembly .chosen").includes("mul"), "and its assembly");
  click(holding("#assembly .row", "xor"));
  expect(text("#source .chosen").includes("alpha ^="), "assembly selects its source line");
  click(holding("#mir .row.spill .value", "%"));
  expect(all("#mir g.chosen").length === 1 && text("#status").includes("stored because"), "a value tells its story");

  press("ArrowRight");
  press("ArrowRight");
  press("ArrowLeft");
  expect(text("#position").startsWith("1 /") && all(".decision.chosen").length === 1, "arrows step");
  expect(all("#mir .undecided").length, "what lies ahead is not coloured yet");
  press("End");
  const [last, pane] = [".decision.chosen", "#decisions"].map(it => all(it)[0].getBoundingClientRect());
  expect(all(".decision").at(-1).matches(".chosen") && last.bottom <= pane.bottom + 1, "the last decision is in sight");
  choose("action", "simplify");
  expect(text(".decision.chosen").includes("simplify") && all("#graph g.removed").length, "simplifying fades a node");
  press("Escape");
  expect(!all(".chosen, .undecided, .removed").length, "escape clears the selection");

  choose("function", "main");
  expect(text("#mir").includes("call @mix"), "another function can be chosen");
}

function comparison() {
  expect(all(".bars").length === 3 && all(".bar").length === 6, "there is a bar for each allocator and count");
  expect(all(".bar .reload").some(part => part.getBoundingClientRect().width > 10), "reloads have a width");
  expect(all(".lines polyline").map(line => line.points.length).join() === "3,3", "each line has every count");
}
