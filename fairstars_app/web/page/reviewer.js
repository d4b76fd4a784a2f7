// One reviewer: their bias, and the reviews that it comes from.

import { get } from "./api.js";
import { swing } from "./charts.js";
import { advice, card, h, link, stat, table } from "./dom.js";
import { change, count, day, fixed, percent } from "./figures.js";
import { paged } from "./paging.js";
import { subject } from "./subject.js";

const WIDEST_GAP = 4;

const withGap = (show) => (row) =>
  row.predicted_stars !== null && show(row.stars - row.predicted_stars);

const COLUMNS = [
  ["Business", "name", (row) => link("business", row.business_id)],
  ["Written", "number.aside", (row) => day(row.written_at)],
  ["Gave", "number", (row) => `${row.stars} ★`],
  ["Text says", "number", (row) => fixed(row.predicted_stars)],
  ["", "chart.wide", withGap((gap) => swing(gap, WIDEST_GAP))],
  ["Gap", "number", withGap(change)],
  ["Helpful", "number", (row) => percent(row.helpfulness)],
];

function verdict(user) {
  if (!user.count) return "None of this reviewer’s reviews has text that the model can read.";
  if (!user.bias) return "This reviewer’s stars count just as they were given.";
  const [gives, counts] = user.bias < 0 ? ["fewer", "higher"] : ["more", "lower"];
  return `This reviewer gives ${gives} stars than their words imply, so each of their ratings ` +
    `counts ${fixed(Math.abs(user.bias))} ${counts}.`;
}

export function reviewer(id) {
  const summary = (user) => [
    h("p.lead", verdict(user)),
    h("dl.stats", stat("Bias", change(user.bias)), stat("Texts read", count(user.count))),
  ];
  const load = (page) => get("user/reviews", { id, ...page });
  return subject("Reviewer", id, () => get("user", { id }), summary, () =>
    card(
      "Reviews",
      "Newest first. Bias is the mean gap, less the site’s, and smaller while reviews are few.",
      paged("reviews", load, (rows) => table(COLUMNS, rows), {
        every: 2,
        size: 10,
        depth: Infinity,
        empty: () => advice("This reviewer has no reviews."),
      }),
    ));
}
