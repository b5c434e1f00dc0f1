"use strict";

const MOST_ROWS = 200;
const MOST_WAITS = 12;
const COMMAND_COLOURS = ["#9cc5ec", "#a9dbb0", "#cbb8ec", "#98d9da", "#f0bcd3", "#c9d98f"];
const HOST_COLOURS = ["#cdd3da", "#d9cbb8", "#93b5ba", "#d5aebd"];

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const tasks = data.tasks;
const itemWord = data.finished ? "item" : "execution";

/** An element with these properties. Strings among the children become text, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const tableRow = (tag, ...cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
const totalTime = (some) => some.reduce((sum, task) => sum + task.time, 0);

/** Turns the numbers in the data into references, and gives each task a colour. */
function resolve() {
  let [commands, stages] = [0, 0];
  tasks.forEach((task, id) => {
    Object.assign(task, { id, loop: tasks[task.loop], bars: [] });
    task.boxes = [...new Set(task.boxes)].map((box) => byId(`box${box}`)).filter(Boolean);
    if (task.kind === "command") task.colour = COMMAND_COLOURS[commands++ % COMMAND_COLOURS.length];
    else if (task.kind === "host") task.colour = HOST_COLOURS[stages++ % HOST_COLOURS.length];
    else task.colour = task.kind === "loop" ? "#f3e3ac" : "#f5c87f";
  });
  data.bars = data.bars.map(([task, row, start, length, item, step, ...waits]) => {
    return { task: tasks[task], row, start, end: start + length, item, step, waits };
  });
  for (const bar of data.bars) {
    bar.waits = bar.waits.map((index) => data.bars[index]);
    bar.task.bars.push(bar);
  }
}

/** The work that these tasks wait for, with the reasons. Joins are seen through. */
function awaitedBy(waiters) {
  const reasons = new Map();
  const pending = waiters.flatMap((task) => task.waits);
  for (const [id, reason] of pending) {
    if (reasons.has(tasks[id])) continue;
    reasons.set(tasks[id], reason);
    if (tasks[id].kind === "join") pending.push(...tasks[id].waits);
  }
  return new Map([...reasons].filter(([task]) => task.time || task.kind === "loop"));
}

function barText({ task, start, end, item, step }) {
  const name = data.itemNames[item] ? ` (${data.itemNames[item]})` : "";
  const parts = [`${timeText(end - start)} from ${timeText(start)}`];
  if (item >= 0) parts.push(`${itemWord} ${item}${name}`);
  if (task.loop) parts.push(`step ${step}`);
  return parts.join(", ");
}

function figuresText(selected, picked) {
  const [task] = selected;
  if (selected.length > 1) return `${timeText(totalTime(selected))} in all`;
  const [count, total, bandwidth] = [task.cells[0], task.cells[1], task.cells.at(-1)];
  const range = `${count} times, from ${timeText(task.shortest)} to ${timeText(task.longest)}`;
  const nodes = task.nodes && task.nodes !== task.label ? `nodes: ${task.nodes}` : "";
  const totals = task.time ? [`${total} in all`, Number(count) > 1 ? range : "", bandwidth] : [];
  return [picked && barText(picked), ...totals, nodes].filter(Boolean).join("; ");
}

function waitsLine(selected, awaited, picked) {
  const line = element("p", {});
  if (!awaited.size) {
    if (selected[0].kind !== "host") line.append(selected[0].loop ? "Starts each step." : "Waits for nothing.");
    return line;
  }
  line.append("Waited for ");
  [...awaited].slice(0, MOST_WAITS).forEach(([task, reason], index) => {
    line.append(index ? ", " : "", element("button", { onclick: () => select([task]) }, task.label), ` (${reason})`);
  });
  line.append(awaited.size > MOST_WAITS ? ` and ${awaited.size - MOST_WAITS} more.` : ".");
  if (picked?.waits.length) {
    const last = picked.waits.reduce((latest, bar) => (bar.end > latest.end ? bar : latest));
    line.append(` It started ${timeText(Math.max(picked.start - last.end, 0))} after ${last.task.label} ended.`);
  }
  return line;
}

function describeSelection(selected, awaited, picked) {
  const hint = "Select a bar, a node or a row to see what it waited for. Orange marks the critical path.";
  if (!selected.length) return [element("span", { className: "quiet" }, hint)];
  const labels = selected.map((task) => task.label);
  const name = labels.length > 2 ? `${labels[0]} … ${labels.at(-1)}` : labels.join(", ");
  const heading = element("p", {}, element("b", {}, name), ` ${figuresText(selected, picked)}`);
  return [heading, waitsLine(selected, awaited, picked)];
}

/** Highlights tasks, and what they waited for, everywhere on the page. `picked` is the bar that was clicked. */
function select(selected, picked) {
  const awaited = awaitedBy(selected);
  for (const [mark, marked] of [["selected", selected], ["awaited", [...awaited.keys()]]]) {
    document.querySelectorAll(`.${mark}`).forEach((shown) => shown.classList.remove(mark));
    marked.flatMap((task) => [...task.boxes, task.row]).forEach((shown) => shown?.classList.add(mark));
  }
  byId("selection").replaceChildren(...describeSelection(selected, awaited, picked));
  timeline.highlight(new Set(selected), new Set(awaited.keys()), picked);
  const bars = selected.flatMap((task) => task.bars);
  if (bars.length && !bars.some((bar) => timeline.isVisible(bar))) showItem(bars[0].item);
}

function showItem(item) {
  timeline.frame(data.bars.filter((bar) => bar.item === item));
}

/** The item nearest to the middle of the view. */
function nearestItem() {
  const middle = (timeline.from + timeline.to) / 2;
  const distance = (bar) => (bar.item < 0 ? Infinity : Math.abs((bar.start + bar.end) / 2 - middle));
  return data.bars.reduce((best, bar) => (distance(bar) < distance(best) ? bar : best), { item: -1 }).item;
}

function showSummary() {
  document.title = `${data.graph}: cldag report`;
  byId("name").append(data.graph);
  byId("device").append(data.device);
  for (const [topic, text] of data.summary) byId("summary").append(element("dt", {}, topic), element("dd", {}, text));

  byId("pipeline").hidden = !data.loads.length;
  for (const [name, workers, busy, limits] of data.loads) {
    const meter = element("div", { className: "meter", style: `--share: ${busy * 100}%` });
    const where = workers ? `${workers} thread${workers > 1 ? "s" : ""}` : "device";
    const row = tableRow("td", `${name} (${where})`, meter, `${Math.round(busy * 100)}%`);
    byId("loads").appendChild(row).classList.toggle("limit", limits);
  }

  const listed = data.failed > data.failures.length ? `; the first ${data.failures.length} are listed` : "";
  byId("failed").hidden = !data.failed;
  byId("failed").firstElementChild.append(`${data.failed} of ${data.finished} items failed${listed}`);
  byId("failures").append(...data.failures.map((failure) => tableRow("td", ...failure)));
}

function showTasks() {
  byId("tasks").append(tableRow("th", "", ...data.columns));
  for (const task of data.ranking.slice(0, MOST_ROWS).map((id) => tasks[id])) {
    const swatch = element("span", { className: "swatch", style: `background: ${task.colour}` });
    const note = task.kind === "host" ? element("span", { className: "quiet" }, " host") : "";
    const mark = task.critical ? element("b", { className: "critical" }, " ◆") : "";
    task.row = tableRow("td", element("span", {}, swatch, task.label, note, mark), ...task.cells);
    task.row.dataset.task = task.id;
    task.row.tabIndex = 0;
    task.row.addEventListener("click", () => select([task]));
    task.row.addEventListener("keydown", (event) => event.key === "Enter" && select([task]));
    byId("tasks").append(task.row);
  }
  const left = data.ranking.length - MOST_ROWS;
  if (left > 0) byId("tasks").append(tableRow("td", `and ${left} shorter`));
}

/** Colours each node by the time of the commands that do its work, so fused nodes have one colour. */
function showGraph() {
  const boxes = new Map();
  for (const task of tasks.filter((each) => each.time)) {
    for (const box of task.boxes) {
      if (!boxes.has(box)) boxes.set(box, []);
      boxes.get(box).push(task);
    }
  }
  const most = Math.max(...[...boxes.values()].map(totalTime));
  const picture = byId("graph").querySelector("svg");
  /* A wide graph scrolls before its text gets too small to read. */
  if (picture) picture.style.minWidth = `${picture.viewBox.baseVal.width * 0.75}px`;
  byId("graph").querySelectorAll("title").forEach((title) => title.remove());
  for (const [box, served] of boxes) {
    const heat = totalTime(served) / most;
    const outline = box.querySelector("path, polygon");
    outline.classList.add("outline");
    outline.style.fill = `hsl(${50 - 32 * heat} 100% ${94 - 19 * heat}%)`;
    box.classList.add("timed");
    box.classList.toggle("on-path", served.some((task) => task.critical));
    box.addEventListener("click", () => select(served));
    box.appendChild(document.createElementNS(box.namespaceURI, "title")).append(timeText(totalTime(served)));
  }
}

function showTimeline() {
  const first = data.itemsShown > 1 ? `the first ${data.itemsShown} ${itemWord}s` : `one ${itemWord}`;
  const steps = tasks.some((task) => task.loop) ? " and the first steps of loops" : "";
  if (data.partial) byId("shown").append(`shows ${first}${steps}; the figures count everything`);
  byId("zoom-in").onclick = () => timeline.zoom(0.5);
  byId("zoom-out").onclick = () => timeline.zoom(2);
  byId("zoom-one").textContent = `One ${itemWord}`;
  byId("zoom-one").onclick = () => showItem(nearestItem());
  byId("zoom-all").onclick = () => timeline.show(0, timeline.end);
  /* Compiling often takes longer than all the rest, so the view starts after it. */
  const commands = data.bars.filter((bar) => bar.task.kind === "command");
  if (commands.length && data.finished) timeline.show(commands[0].start, timeline.end);
  else if (commands.length) showItem(commands.at(-1).item);
}

resolve();
const timeline = new Timeline(byId("timeline"), data, {
  onPick: (bar) => select(bar ? [bar.task] : [], bar),
  describe: (bar) => `${bar.task.label}: ${barText(bar)}`,
});
showSummary();
showPreviews(byId("arrays"), data.previews, data.finished);
showTasks();
showGraph();
showTimeline();
select([]);
document.addEventListener("keydown", (event) => event.key === "Escape" && select([]));
