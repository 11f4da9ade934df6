// Changes are added up draw by draw, so the range allows for how the channels depend on each other.
const sliders = document.getElementById("sliders");

function quantile(sorted, share) {
  const place = share * (sorted.length - 1), below = Math.floor(place);
  return sorted[below] + (place - below) * (sorted[Math.ceil(place)] - sorted[below]);
}

function showWhatIf() {
  const totals = new Float64Array(report.sliders[0].changes[0].length);
  const inputs = all("input", sliders);
  let spend = 0;
  report.sliders.forEach((channel, n) => {
    const factor = Number(inputs[n].value);
    const above = Math.max(channel.multipliers.findIndex((step) => step >= factor), 1);
    const [left, right] = [channel.multipliers[above - 1], channel.multipliers[above]];
    const part = (factor - left) / (right - left);
    channel.changes[above].forEach((value, draw) => {
      totals[draw] += part * value + (1 - part) * channel.changes[above - 1][draw];
    });
    spend += (factor - 1) * channel.spend;
    const change = factor === 1 ? "as it was" : `${factor > 1 ? "+" : ""}${Math.round(100 * (factor - 1))}%`;
    inputs[n].nextElementSibling.textContent = change + (channel.untried[above] ? ", untried" : "");
  });
  totals.sort();
  const mean = totals.reduce((sum, value) => sum + value) / totals.length;
  const [low, high] = [quantile(totals, 0.05), quantile(totals, 0.95)];
  const result = document.getElementById("what-if-result");
  Object.assign(result.dataset, { mean, low, high });
  result.textContent = inputs.every((input) => input.value === "1")
    ? "Move a slider to see what would have happened."
    : `Spend changes by ${`${number(spend, true)} ${document.body.dataset.currency}`.trim()}, and ` +
      `${result.dataset.kpi} by ${number(mean, true)} (90% range ${number(low, true)} to ${number(high, true)}).`;
}

if (sliders) {
  sliders.addEventListener("input", showWhatIf);
  sliders.addEventListener("reset", () => setTimeout(showWhatIf)); // It fires before the values go back.
  addEventListener("pageshow", showWhatIf);
  showWhatIf();
}
