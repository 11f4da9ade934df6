// Changes are added up draw by draw, so the range allows for how the channels depend on each other.
const grid = JSON.parse(document.getElementById("grid").textContent);
const result = document.getElementById("what-if");
const amount = new Intl.NumberFormat("en", {
  notation: "compact", maximumSignificantDigits: 3, signDisplay: "exceptZero",
});

const controls = grid.channels.map((channel) => {
  const [label, name, input, output] = ["label", "span", "input", "output"].map((tag) =>
    document.createElement(tag));
  name.textContent = channel.name;
  Object.assign(input, { type: "range", min: 0, max: grid.multipliers.at(-1), step: 0.05 });
  input.value = 1;
  input.addEventListener("input", update);
  label.append(name, input, output);
  document.getElementById("sliders").append(label);
  return { channel, input, output };
});

function quantile(sorted, share) {
  const place = share * (sorted.length - 1), below = Math.floor(place);
  return sorted[below] + (place - below) * (sorted[Math.ceil(place)] - sorted[below]);
}

function update() {
  const totals = new Float64Array(grid.channels[0].changes[0].length);
  let spend = 0;
  for (const { channel, input, output } of controls) {
    const factor = Number(input.value);
    const above = Math.max(grid.multipliers.findIndex((step) => step >= factor), 1);
    const [left, right] = [grid.multipliers[above - 1], grid.multipliers[above]];
    const part = (factor - left) / (right - left);
    channel.changes[above].forEach((value, draw) => {
      totals[draw] += part * value + (1 - part) * channel.changes[above - 1][draw];
    });
    spend += (factor - 1) * channel.spend;
    output.textContent = `× ${factor.toFixed(2)}${channel.beyond[above] ? ", untried" : ""}`;
  }
  totals.sort();
  const mean = totals.reduce((sum, value) => sum + value) / totals.length;
  const [low, high] = [quantile(totals, 0.05), quantile(totals, 0.95)];
  Object.assign(result.dataset, { mean, low, high });
  result.textContent = `Spend ${amount.format(spend)}. KPI ${amount.format(mean)}, ` +
    `with a 90% range of ${amount.format(low)} to ${amount.format(high)}.`;
}

update();
