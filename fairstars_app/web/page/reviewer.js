// One reviewer: their bias, and the reviews that it comes from.

import { get } from "./api.js";
import { swing } from "./charts.js";
import { card, h, link, stat, table } from "./dom.js";
import { change, count, day, percent, stars } from "./figures.js";
import { paged } from "./panels.js";
import { subject } from "./subject.js";

const WIDEST_GAP = 4;

const withGap = (show) => (row) =>
  row.predicted_stars !== null && show(row.stars - row.predicted_stars);

const COLUMNS = [
  ["Business", "name", (row) => link("business", row.business_id)],
  ["Written", "number.wide", (row) => day(row.written_at)],
  ["Gave", "number", (row) => `${row.stars} ★`],
  ["Text says", "number", (row) => stars(row.predicted_stars)],
  ["", "chart.wide", withGap((gap) => swing(gap, WIDEST_GAP))],
  ["Gap", "number", withGap(change)],
  ["Helpful", "number.wide", (row) => percent(row.helpfulness)],
];

function verdict(user) {
  if (!user.count) return "None of this reviewer’s reviews has text that the model can read.";
  if (Math.abs(user.bias) < 0.005) return "This reviewer’s stars count just as they were given.";
  const [gives, counts] = user.bias < 0 ? ["fewer", "higher"] : ["more", "lower"];
  return `This reviewer gives ${gives} stars than their words imply, so each of their ratings ` +
    `counts ${stars(Math.abs(user.bias))} ${counts}.`;
}

export const reviewer = (id) =>
  subject("Reviewer", "user", id, (user) => [
    h("p.lead", verdict(user)),
    h("dl.stats", stat("Bias", change(user.bias)), stat("Reviews with text", count(user.count))),
    card(
      "Reviews",
      "Newest first. Bias is the mean gap, shrunk towards zero while reviews are few.",
      paged((page) => get("user/reviews", { id, ...page }), (rows) => table(COLUMNS, rows), {
        size: 10,
        depth: Infinity,
        empty: "This reviewer has no reviews.",
      }),
    ),
  ]);
