// Charts, as plain elements that stretch with the page. charts.css draws them.

import { h } from "./dom.js";
import { count, direction, percent, plural, signed } from "./figures.js";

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

/** A bar for each of five stars, from five down. */
export function starBars(values, label = count) {
  const largest = Math.max(...values) || 1;
  const row = (value, i) =>
    h("li", h("span", `${i + 1} ★`), h("div.bar", { "--size": value / largest }), label(value));
  return h("ul.bars", values.map(row).reverse());
}

/** `bins` are [bias, users] pairs, a tenth of a star apart. */
export function biasHistogram(bins) {
  const users = new Map(bins.map(([bias, number]) => [Math.round(bias * 10), number]));
  const reach = Math.ceil(Math.max(10, ...[...users.keys()].map(Math.abs)) / 5) * 5;
  const tallest = Math.max(...users.values());
  const columns = Array.from({ length: 2 * reach + 1 }, (_, i) => {
    const [bias, number] = [(i - reach) / 10, users.get(i - reach) ?? 0];
    const title = `${signed(bias)}: ${plural(number, "reviewer")}`;
    return h(`div.${direction(bias)}`, { title, "--size": number / tallest, "--any": +!!number });
  });
  const total = (rows) => rows.reduce((sum, [, number]) => sum + number, 0);
  const share = (test) => percent(total(bins.filter(([bias]) => test(bias))) / total(bins));
  const [harsh, generous] = [share((bias) => bias < 0), share((bias) => bias > 0)];
  const summary = `${harsh} of reviewers are harsh, and ${generous} are generous`;
  const tick = (at) => h("span", at ? signed((at * reach) / 10) : "0");
  const ticks = { ...DECORATION, "--bins": columns.length };
  return [
    h("div.peak", plural(tallest, "reviewer")),
    h("div.histogram", { role: "img", "aria-label": summary }, columns),
    h("div.axis.scale", ticks, [-1, -0.5, 0, 0.5, 1].map(tick)),
    h("div.axis", h("span.down", `← ${harsh} harsh`), h("span.up", `${generous} generous →`)),
  ];
}
