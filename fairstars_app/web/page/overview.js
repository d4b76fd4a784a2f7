// The front page: totals, the stream, and the leaderboards.

import { get } from "./api.js";
import { biasHistogram, dumbbell, starScale, swing } from "./charts.js";
import { advice, card, failure, fill, h, link, stat, table, title } from "./dom.js";
import { change, count, percent, stars } from "./figures.js";
import { choice, paged, panel } from "./panels.js";

const START = "Run `fairstars worker`, and send reviews with `fairstars publish FILE`.";
const NO_BIAS = "A reviewer gets a bias after reviewing three businesses.";

export function overview() {
  const names = ["Reviews", "Businesses", "Reviewers", "Scored per second", "Waiting (lag)"];
  const totals = names.map(() => h("span", "–"));
  const setter = (cells) => (...values) =>
    cells.forEach((cell, i) => fill(cell, values[i] == null ? "–" : count(values[i])));
  return [
    title("Ratings, adjusted for bias, age and surges"),
    h("p.lead", "Some people give three stars to a meal they loved. Fairstars reads what each " +
      "reviewer wrote, learns how they rate, and takes that out."),
    h("dl.stats", names.map((name, i) => stat(name, totals[i]))),
    h("div.grid", businesses(), stream(setter(totals.slice(3))), reviewers(),
      biases(setter(totals.slice(0, 3)))),
  ];
}

function businesses() {
  const columns = [
    ["Business", "name", (row) => link("business", row.business_id)],
    ["Reviews", "number.wide", (row) => count(row.count)],
    [starScale(), "chart", dumbbell],
    ["Raw", "number", (row) => stars(row.raw)],
    ["Adjusted", "number", (row) => h("strong", stars(row.adjusted))],
    ["Change", "number.wide", (row) => change(row.adjusted - row.raw)],
  ];
  const board = (path, order, empty) => () =>
    paged((page) => get(path, page), (rows) => [table(columns, rows), h("p.note.sum", order)], {
      empty,
      every: 3,
    });
  return card(
    "Businesses",
    [h("span.key.raw"), "raw mean", h("span.key.adjusted"), "adjusted"],
    choice({
      "Top ranked": board("top", "A business with few reviews is ranked nearer the average.",
        `No business has a rating yet. ${START}`),
      "Most moved": board("most-moved", "By the size of the change, up or down.",
        `No rating has moved yet. ${NO_BIAS}`),
    }),
  );
}

function reviewers() {
  const columns = (largest) => [
    ["Reviewer", "name", (row) => link("reviewer", row.user_id)],
    ["Reviews", "number", (row) => count(row.count)],
    ["", "chart", (row) => swing(row.bias, largest)],
    ["Bias", "number", (row) => change(row.bias)],
  ];
  const show = (rows) => table(columns(Math.max(1, Math.abs(rows[0].bias))), rows);
  const board = (path, kind) => () =>
    paged((page) => get(path, page), show, {
      size: 5,
      empty: `Nobody is ${kind} yet. ${NO_BIAS}`,
      every: 3,
    });
  return card(
    "Reviewers",
    "Bias is the stars given, less those that the text implies.",
    choice({
      Harshest: board("harshest", "harsh"),
      "Most generous": board("most-generous", "generous"),
    }),
  );
}

/** A panel whose answer also feeds totals elsewhere on the page. A failure blanks them. */
function feeding(setTotals, path, render, options) {
  const failed = (error) => {
    setTotals();
    return failure(error);
  };
  return panel(() => get(path), render, { ...options, failed });
}

function biases(setTotals) {
  function show({ reviews, businesses, users, bias_histogram: bins }) {
    setTotals(reviews, businesses, users);
    return bins.length ? biasHistogram(bins) : advice(`There are no reviewers yet. ${NO_BIAS}`);
  }
  const histogram = feeding(setTotals, "overview", show, { every: 2 });
  return card("How reviewers lean", "Reviewers by bias, to a tenth of a star.", histogram);
}

function stream(setTotals) {
  const who = (row) => [
    link("business", row.business_id),
    h("small", link("reviewer", row.user_id)),
  ];
  const columns = [
    ["Review", "name", who],
    ["Gave", "number", (row) => `${row.stars} ★`],
    ["Text says", "number", (row) => stars(row.predicted_stars)],
    ["Helpful", "number", (row) => percent(row.helpfulness)],
  ];
  function show({ reviews, rate, lag }) {
    setTotals(rate, lag);
    const stalled = lag > 0 && rate === 0;
    return [
      stalled && advice("Reviews are waiting. If this lasts, check that `fairstars worker` runs."),
      reviews.length > 0 && table(columns, reviews.slice(0, 7)),
      !stalled && !reviews.length && advice(`Nothing has been scored yet. ${START}`),
    ];
  }
  let paused = false;
  const pause = h("button", { onclick: toggle }, "Pause");
  function toggle() {
    paused = !paused;
    fill(pause, paused ? "Resume" : "Pause");
  }
  const feed = feeding(setTotals, "live", show, { every: 1, paused: () => paused });
  return card("Just scored", "A sample of the latest reviews.", h("div.tools", pause), feed);
}
