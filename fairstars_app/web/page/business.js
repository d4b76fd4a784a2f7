// One business: its rating, why that moved, its stars and its most helpful reviews.

import { get } from "./api.js";
import { starBars, swing } from "./charts.js";
import { advice, card, h, link, stat, table } from "./dom.js";
import { change, count, percent, stars } from "./figures.js";
import { paged, panel } from "./panels.js";
import { subject } from "./subject.js";

const LONG_TEXT = 600;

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
  ]);

function why({ business_id: id, raw, adjusted }) {
  function show(rows, { rating, reviewers, others }) {
    const rest = reviewers.slice(rows.length).reduce((sum, row) => sum + row.effect, others);
    const all = Math.abs(rest) < 0.005 ? rows : [...rows, { effect: rest }];
    const largest = Math.max(...all.map((row) => Math.abs(row.effect)));
    const total = rows.reduce((sum, row) => sum + row.effect, rest);
    const held = Math.abs(rating.raw + total - rating.adjusted) > 0.005;
    const columns = [
      ["Reviewer", "name", (row) => (row.user_id ? link("reviewer", row.user_id) : "All others")],
      ["Reviews", "number.wide", (row) => row.reviews],
      ["Bias", "number", (row) => row.user_id && change(row.bias)],
      ["", "chart", (row) => swing(row.effect, largest)],
      ["Effect", "number", (row) => change(row.effect)],
    ];
    return [
      table(columns, all),
      h("p.sum", `Raw ${stars(rating.raw)}, with effects of `, change(total), ", gives ",
        h("strong", stars(rating.adjusted)), held && ", as a rating stays within 1 to 5", "."),
    ];
  }
  const [before, after] = [stars(raw), stars(adjusted)];
  return card(
    before === after ? `Why is my ${before} still ${after}?` : `Why is my ${before} a ${after}?`,
    "A harsh reviewer’s stars are raised, and a generous one’s are lowered.",
    paged((page) => get("business/why", { id, ...page }), show, {
      rowsOf: (answer) => answer.reviewers,
      empty: "None of its reviewers has a bias, so the rating is the raw mean.",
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
    "By the share of readers predicted to vote them helpful.",
    paged(load, show, { size: 5, rowsOf: (answer) => answer.reviews, empty: "It has no reviews." }),
  );
}

function review(row) {
  return h("li",
    h("div.byline",
      h("strong", `${row.stars} ★`),
      link("reviewer", row.user_id),
      row.user_id && h("span.quiet", "bias ", change(row.user_bias)),
      h("span.quiet.last", `${percent(row.helpfulness)} helpful`)),
    row.title && h("h3.written", { dir: "auto" }, row.title),
    row.text ? folded(row.text) : h("p.quiet", "No text is available."));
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
