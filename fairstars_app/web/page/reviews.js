// A business's most helpful reviews, with their texts.

import { get } from "./api.js";
import { advice, card, fill, h, link, prose } from "./dom.js";
import { change, count, day, percent, plural } from "./figures.js";
import { paged } from "./paging.js";
import { recall, remember } from "./visit.js";

const LONG_TEXT = 600;

export function helpful(id, version) {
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
    h("ol.entries.reviews", rows.map(review)),
  ];
  return card(
    "Most helpful reviews",
    "By readers’ votes. Until those come, by a prediction, with places kept for criticism.",
    paged("reviews", load, show, {
      version,
      size: 5,
      depth: Infinity,
      rowsOf: (answer) => answer.reviews,
      empty: () => advice("It has no reviews."),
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
    row.title && h("h3.written", { dir: "auto" }, prose(row.title)),
    row.text ? folded(row.review_id, prose(row.text)) : h("p.quiet", "No text is available."),
    h("small.quiet", votes));
}

function folded(id, text) {
  const letters = [...text];
  const body = h("p.written", { dir: "auto" }, text);
  if (letters.length <= LONG_TEXT) return body;
  const name = `unfolded ${id}`;
  const button = h("button", { onclick: () => unfold(!recall(name)) });
  function unfold(open) {
    remember(name, open);
    fill(body, open ? text : `${letters.slice(0, LONG_TEXT).join("")}…`);
    fill(button, open ? "Show less" : "Show all");
  }
  unfold(recall(name));
  return [body, button];
}
