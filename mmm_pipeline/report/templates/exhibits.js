// Draws the charts, fills the tables that follow the chosen period and region, and offers CSV files.
const packed = Uint8Array.from(atob(document.getElementById("packed").textContent), (c) => c.charCodeAt(0));
const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
const report = await new Response(unpacked).json();
const choice = document.getElementById("choice");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const NOTHING = "There are no figures for this choice.";
const PRINT_WIDTH = 420;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The rows of the chosen period and region, from lists by column.
function chosen(columns, keys) {
  const used = keys.filter((key) => key in columns);
  if (!used.length) return columns;
  const wanted = used.map((key) => [columns[key], choice.elements[key].value]);
  const keep = (_, row) => wanted.every(([list, value]) => list[row] === value);
  return Object.fromEntries(Object.entries(columns).map(([name, list]) => [name, list.filter(keep)]));
}

const rowCount = (columns) => Object.values(columns)[0].length;

function draw(box, width = box.clientWidth) {
  const { plot, data, chosenBy } = report.charts[box.dataset.chart];
  const pick = (part) => (part.data ? { ...part, data: chosen(part.data, chosenBy) } : part);
  box.replaceChildren();
  box.drawnAt = width;
  if (!rowCount(chosen(data, chosenBy))) return box.append(element("p", { className: "note" }, NOTHING));
  const { height } = plot.ggsize;
  const sizing = { width_mode: "fixed", height_mode: "fixed", width, height };
  LetsPlot.buildPlotFromRawSpecs({ ...plot, layers: plot.layers.map(pick) }, box, sizing, {});
  box.querySelector("svg").setAttribute("viewBox", `0 0 ${width} ${height}`);
}

function fill(body) {
  const { columns, data, chosenBy } = report.tables[body.dataset.table];
  const rows = chosen(data, chosenBy);
  const cell = ({ field, style, bounds, remark }, row) => {
    const [value, ...ends] = [field, ...(bounds ?? [])].map((name) => rows[name][row]);
    const made = element("td", { className: style }, value === null ? "" : STYLES[style](value));
    if (ends.length && ends[0] !== null) {
      made.append(element("small", {}, ends.map((end) => STYLES[style](end)).join(" to ")));
    }
    if (remark) made.append(element("small", {}, rows[remark][row]));
    return made;
  };
  const lines = Array.from({ length: rowCount(rows) }, (_, row) => columns.map((c) => cell(c, row)));
  if (!lines.length) lines.push([element("td", { className: "text", colSpan: columns.length }, NOTHING)]);
  body.replaceChildren(...lines.map((cells) => element("tr", {}, ...cells)));
}

function showChoice() {
  const option = (key) => choice.elements[key].selectedOptions[0];
  choice.elements.dates.value = option("period").dataset.dates;
  for (const label of all(".chosen")) {
    const { csv: kind, name } = label.closest(".heading").querySelector("button").dataset;
    label.textContent = report[kind][name].chosenBy.map((key) => option(key).text).filter(Boolean).join(", ");
  }
  all("[data-table]").forEach(fill);
  all(".plot").filter((box) => report.charts[box.dataset.chart].chosenBy.length).forEach((box) => draw(box));
}

function drawAll(width) {
  for (const box of all(".plot")) if (box.drawnAt !== (width ?? box.clientWidth)) draw(box, width);
}

for (const button of all("[data-csv]")) {
  button.addEventListener("click", () => {
    const { data, chosenBy } = report[button.dataset.csv][button.dataset.name];
    const parts = [document.body.dataset.model, button.dataset.name, ...chosenBy.map((key) => choice.elements[key].value)];
    // Without the byte-order mark, Excel does not read the file as UTF-8.
    const href = URL.createObjectURL(new Blob(["\ufeff", csv(chosen(data, chosenBy))], { type: "text/csv" }));
    element("a", { href, download: `${parts.join(" ")}.csv` }).click();
  });
}

document.querySelector("nav")?.append(
  ...all("section > h2").map((title) => element("a", { href: `#${title.parentElement.id}` }, title.textContent)),
);
if (choice) {
  choice.addEventListener("change", showChoice);
  addEventListener("pageshow", showChoice);
  showChoice();
}
drawAll();
addEventListener("resize", () => matchMedia("print").matches || drawAll());
addEventListener("beforeprint", () => drawAll(PRINT_WIDTH));
addEventListener("afterprint", () => drawAll());
