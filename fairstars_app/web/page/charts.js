// Charts, as plain elements that stretch with the page. charts.css draws them.

import { h } from "./dom.js";
import { count, direction, fixed, percent, plural, signed } from "./figures.js";

const DECORATION = { "aria-hidden": true };

/** Raw and adjusted stars, on a line from 1 to 5. */
export function dumbbell({ raw, adjusted }) {
  const places = { ...DECORATION, "--raw": (raw - 1) / 4, "--adjusted": (adjusted - 1) / 4 };
  const marks = ["span.span", "span.raw", "span.adjusted"].map((mark) => h(mark));
  return h(`div.dumbbell.${direction(adjusted - raw)}`, places, marks);
}

export const starScale = () =>
  h("div.scale", { "aria-label": "Stars, 1 to 5" }, [1, 2, 3, 4, 5].map((n) => h("span", n)));

/** A bar to the left or right of the middle. `largest` fills its half. */
export const swing = (value, largest) =>
  h(`div.swing.${direction(value)}`, { ...DECORATION, "--size": Math.abs(value) / (largest || 1) });

/** Each row is [label, value, class]. The values stand beside the bars. */
function bars(rows, show) {
  const largest = Math.max(...rows.map(([, value]) => value)) || 1;
  const bar = (value, kind) =>
    h(`div.bar.${kind}`, { "--size": value / largest, "--any": +!!value });
  const row = ([label, value, kind]) => h("li", h("span", label), bar(value, kind), show(value));
  return h("ul.bars", rows.map(row));
}

/** A bar for each of five stars, from five down. */
export const starBars = (values, show = count) =>
  bars(values.map((value, i) => [`${i + 1} ★`, value, "up"]).reverse(), show);

/** `bins` are [bias, users] pairs, a tenth of a star apart. */
export function biasHistogram(bins) {
  const users = new Map(bins.map(([bias, number]) => [Math.round(bias * 10), number]));
  const reach = Math.max(5, ...[...users.keys()].map(Math.abs));
  const rows = Array.from({ length: 2 * reach + 1 }, (_, i) => reach - i)
    .map((tenths) => [signed(tenths / 10, 1), users.get(tenths) ?? 0, direction(tenths)]);
  const total = (some) => some.reduce((sum, [, number]) => sum + number, 0);
  const share = (sign) => percent(total(bins.filter(([bias]) => bias * sign > 0)) / total(bins));
  return h("div.histogram",
    h("p.note", h("span.up", `↑ ${share(1)} generous`)),
    bars(rows, count),
    h("p.note", h("span.down", `↓ ${share(-1)} harsh`)));
}

export const monthName = (row) => row.month ?? "undated";

/** Each month's mean as a dot, over its votes as a bar. Months with no vote leave a gap. */
export function monthsChart(rows) {
  const number = ({ month }) => month.slice(0, -3) * 12 + Number(month.slice(-2));
  const dated = rows.filter((row) => row.month);
  const [first, last] = dated.length ? [dated[0], dated.at(-1)].map(number) : [0, -1];
  // Undated history comes first, set apart.
  const start = rows[0].month ? first : first - 1 - Math.ceil((last - first + 1) / 12);
  const most = Math.max(...rows.map((row) => row.votes));
  const column = (row) =>
    h(row.held ? "div.month.surge" : "div.month", {
      title: `${monthName(row)}: ${plural(row.votes, "vote")}, mean ${fixed(row.mean)}`,
      "--at": row.month ? number(row) - start : 0,
      "--mean": (Math.min(Math.max(row.mean, 1), 5) - 1) / 4,
      "--size": row.votes / most,
      "--counted": row.weight / row.votes,
    }, h("span.mean"), h("span.votes"));
  const ends = [...new Set([rows[0], rows.at(-1)].map(monthName))];
  const surges = plural(rows.filter((row) => row.held).length, "surge");
  const label = `Mean and votes by month, ${ends.join(" to ")}, with ${surges}`;
  return [
    h("div.months", { role: "img", "aria-label": label, "--slots": last - start + 1 },
      h("div.levels", [5, 4, 3, 2, 1].map((star) => h("span", `${star} ★`))),
      h("div.peak", h("span", count(most)), h("span", "0")),
      h("div.plot", rows.map(column)),
      h("div.axis", ends.map((name) => h("span", name)))),
    h("p.note.legend",
      h("span", h("span.key.mean"), "mean"),
      h("span", h("span.key.votes"), "votes"),
      h("span", h("span.key.counted"), "what they count as")),
  ];
}
