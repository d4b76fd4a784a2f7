// One business: its rating, its months, the steps from raw to adjusted, and its stars.

import { get } from "./api.js";
import { monthName, monthsChart, starBars } from "./charts.js";
import { advice, card, fill, h, link, stat, table } from "./dom.js";
import { change, count, fixed, plural } from "./figures.js";
import { paged } from "./paging.js";
import { panel } from "./panels.js";
import { helpful } from "./reviews.js";
import { subject } from "./subject.js";

const STEPS = { repeats: "Repeat reviews", bias: "Reviewers’ bias", age: "Age", surges: "Surges" };

export function business(id) {
  // An edit or a vote may change a review and leave the rating as it was.
  const load = () => Promise.all([get("business", { id }), get("business/revision", { id })]);
  const summary = ([rating]) =>
    h("dl.stats",
      stat("Adjusted", fixed(rating.adjusted)),
      stat("Raw mean", fixed(rating.raw)),
      stat("Change", change(rating.adjusted - rating.raw)),
      stat("Ranking score", fixed(rating.ranking)),
      stat("Reviews", count(rating.count)));
  return subject("Business", id, load, summary, (version) => [
    h("div.grid", months(id, version), why(id, version)),
    h("div.grid", helpful(id, version), h("div.stack", stars(id, version), reviewers(id, version))),
  ]);
}

function months(id, version) {
  const columns = [
    ["Month", "name", monthName],
    ["", "number", (row) => row.held && h("span.tag", "surge")],
    ["Votes", "number", (row) => count(row.votes)],
    ["Mean", "number", (row) => fixed(row.mean)],
    ["Counts as", "number", (row) => fixed(row.weight)],
  ];
  const figures = h("div");
  function show(rows) {
    fill(figures, table(columns, rows.toReversed()));
    if (!rows.length) return advice("It has no votes.");
    const surges = rows.filter((row) => row.held);
    return [monthsChart(rows), surges.slice(-3).map(surge), surges.length > 3 &&
      h("p.note", `The table has ${plural(surges.length - 3, "earlier surge")}.`)];
  }
  return card(
    "Month by month",
    "Each person has one vote, less their bias. Older months and surges count for less.",
    panel(() => get("business/months", { id }), show, { version }),
    h("details", h("summary", "The figures"), figures),
  );
}

const surge = (row) =>
  h("p.surge-note",
    h("span.tag", "surge"),
    ` The ${plural(row.votes, "vote")} of ${monthName(row)} count as ${fixed(row.weight)}. `,
    h("a", { href: "#/suspects" }, "See the suspects"));

function why(id, version) {
  const columns = [
    ["Step", "words", (row) => [h("strong", row.name), h("div.note", row.detail)]],
    ["Effect", "number", (row) => "effect" in row && change(row.effect)],
    ["Rating", "number", (row) => ("effect" in row ? fixed : strong)(row.result)],
  ];
  const strong = (value) => h("strong", fixed(value));
  const show = ({ rating, steps }) =>
    table(columns, [
      { name: "Raw mean", detail: plural(rating.count, "review"), result: rating.raw },
      ...steps.map((step) => ({ ...step, name: STEPS[step.cause] })),
      { name: "Adjusted", result: rating.adjusted },
    ]);
  return card(
    "From raw to adjusted",
    "What each step adds or takes away.",
    panel(() => get("business/why", { id }), show, { version }),
  );
}

const stars = (id, version) =>
  card("Stars given", "Half stars count with the star above.",
    panel(() => get("business/stars", { id }), (counts) => starBars(counts), { version }));

function reviewers(id, version) {
  const columns = [
    ["Reviewer", "name", (row) => link("reviewer", row.user_id)],
    ["Bias", "number", (row) => change(row.bias)],
    ["Effect", "number", (row) => change(row.effect, 3)],
  ];
  const load = (page) => get("business/why", { id, ...page });
  return card(
    "Whose bias counts most",
    "A harsh reviewer’s stars are raised, and a generous one’s are lowered.",
    paged("reviewers", load, (rows) => table(columns, rows), {
      version,
      rowsOf: (answer) => answer.reviewers.filter((row) => row.effect),
      empty: () => advice("No reviewer’s bias moves this rating by 0.001 or more."),
    }),
  );
}
