// Numbers as wording.py writes them, for what the page works out itself. A test holds the two equal.
const formatter = (options) => new Intl.NumberFormat("en", { roundingMode: "halfEven", ...options });
const sign = (signed) => ({ signDisplay: signed ? "exceptZero" : "negative" });

function number(value, signed = false) {
  if (Math.abs(value) < 5e-10) return "0";
  const digits = { minimumSignificantDigits: 3, maximumSignificantDigits: 3 };
  return formatter({ notation: "compact", ...digits, ...sign(signed) }).format(value).replace("K", "k");
}

function percent(share, signed = false) {
  const size = Math.abs(Number(share.toFixed(3)));
  const decimals = size > 0 && size < 0.1 ? 1 : 0;
  return formatter({ style: "percent", minimumFractionDigits: decimals, ...sign(signed) }).format(share);
}

const STYLES = {
  text: String,
  number,
  change: (value) => number(value, true),
  percent,
  percent_change: (value) => percent(value, true),
};

// A spreadsheet would run text that starts like a formula, so an apostrophe goes before it.
function csvCell(value) {
  if (typeof value !== "string") return String(value ?? "");
  return `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
}

function csv(columns) {
  const lists = Object.values(columns);
  const rows = lists[0].map((_, row) => lists.map((list) => list[row]));
  return [Object.keys(columns), ...rows].map((row) => `${row.map(csvCell).join(",")}\r\n`).join("");
}
