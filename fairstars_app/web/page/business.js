// One business: its rating, why that moved, its stars and its most helpful reviews.

import { get } from "./api.js";
import { starBars } from "./charts.js";
import { advice, card, h, link, stat, table } from "./dom.js";
import { change, count, day, percent, plural, stars } from "./figures.js";
import { paged, panel } from "./panels.js";
import { subject } from "./subject.js";

const LONG_TEXT = 600;
const STEPS = { repeats: "Repeat reviews", bias: "Reviewers’ bias", age: "Age", surges: "Surges" };

export const business = (id) =>
  subject("Business", "business", id, (rating) => [
    h("dl.stats",
      stat("Adjusted", stars(rating.adjusted)),
      stat("Raw mean", stars(rating.raw)),
      stat("Change", change(rating.adjusted - rating.raw)),
      stat("Ranking score", stars(rating.ranking)),
      stat("Reviews", count(rating.count))),
    h("div.grid", why(rating), card("Stars given", "Half stars count with the star above.",
      panel(() => get("business/stars", { id }), (counts) => starBars(counts)))),
    helpful(id),
    reviewers(id),
  ]);

function why({ business_id: id, raw, adjusted }) {
  function show({ rating, steps }) {
    // Each effect is the difference of two rounded figures, so that they add up as shown.
    const figures = [rating.raw, ...steps.map((step) => step.result)].map(stars);
    const rows = steps.map((step, i) => ({ ...step, effect: figures[i + 1] - figures[i] }));
    return table([
      ["Step", "name", (row) => [h("strong", STEPS[row.cause]), h("div.quiet", row.detail)]],
      ["Effect", "number", (row) => change(row.effect)],
    ], rows);
  }
  const [before, after] = [stars(raw), stars(adjusted)];
  return card(
    before === after ? `Why is my ${before} still ${after}?` : `Why is my ${before} a ${after}?`,
    "From the raw mean to the adjusted rating.",
    panel(() => get("business/why", { id }), show),
  );
}

function reviewers(id) {
  const columns = [
    ["Reviewer", "name", (row) => link("reviewer", row.user_id)],
    ["Bias", "number", (row) => change(row.bias)],
    ["Effect", "number", (row) => change(row.effect)],
  ];
  return card(
    "Whose bias counts most",
    "A harsh reviewer’s stars are raised, and a generous one’s are lowered.",
    paged((page) => get("business/why", { id, ...page }), (rows) => table(columns, rows), {
      rowsOf: (answer) => answer.reviewers,
      empty: "No reviewer’s bias moves this rating.",
    }),
  );
}

function helpful(id) {
  async function load(page) {
    try {
      return { reviews: await get("business/helpful", { id, ...page, text: true }) };
    } catch (error) {
      // Texts come from Kafka, and the rest from Redis.
      return { reviews: await get("business/helpful", { id, ...page }), outage: error.message };
    }
  }
  const show = (rows, { outage }) => [
    outage && advice(`Texts are missing; reload to try again. ${outage}`),
    h("ol.reviews", rows.map(review)),
  ];
  return card(
    "Most helpful reviews",
    "By readers’ votes. Until those come, by a prediction, with places kept for criticism.",
    paged(load, show, {
      size: 5,
      depth: Infinity,
      rowsOf: (answer) => answer.reviews,
      empty: "It has no reviews.",
    }),
  );
}

function review(row) {
  const votes = row.total_votes
    ? `${count(row.helpful_votes)} of ${plural(row.total_votes, "reader")} found it helpful`
    : `predicted ${percent(row.helpfulness)} helpful`;
  return h("li",
    h("div.byline",
      h("strong", `${row.stars} ★`),
      link("reviewer", row.user_id),
      row.user_id && h("span.quiet", "bias ", change(row.user_bias)),
      h("span.quiet.last", day(row.written_at))),
    row.title && h("h3.written", { dir: "auto" }, row.title),
    row.text ? folded(row.text) : h("p.quiet", "No text is available."),
    h("small.quiet", votes));
}

function folded(text) {
  const letters = [...text];
  if (letters.length <= LONG_TEXT) return h("p.written", { dir: "auto" }, text);
  const start = `${letters.slice(0, LONG_TEXT).join("")}…`;
  const body = h("p.written", { dir: "auto" }, start);
  function toggle({ target }) {
    const open = body.textContent === start;
    body.textContent = open ? text : start;
    target.textContent = open ? "Show less" : "Show all";
  }
  return [body, h("button", { onclick: toggle }, "Show all")];
}
