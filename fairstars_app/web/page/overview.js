// The front page: totals, the stream, and the leaderboards.

import { get } from "./api.js";
import { biasHistogram, dumbbell, starScale, swing } from "./charts.js";
import { advice, card, fill, h, link, stat, table, title, withCommands } from "./dom.js";
import { change, count, fixed, percent } from "./figures.js";
import { paged } from "./paging.js";
import { choice, inUse, panel } from "./panels.js";

const PUBLISH = "Send reviews with `fairstars publish FILE`.";
const NO_BIAS = "A reviewer gets a bias after reviewing three businesses.";

/** The hint is a guess, so page.css hides it while the banner names a cause. */
const hinted = (fact, hint) => h("p.advice", fact, " ", h("span.hint", withCommands(hint)));

export function overview() {
  const names = ["Reviews", "Businesses", "Reviewers", "Scored per second", "Waiting (lag)"];
  const totals = names.map(() => h("span", "–"));
  const setter = (cells, fields) => (answer) =>
    fields.forEach((field, i) =>
      fill(cells[i], answer?.[field] == null ? "–" : count(answer[field])));
  return [
    title("Ratings, adjusted for bias, age and surges"),
    h("p.lead", "Some people give three stars to a meal they loved. Fairstars reads what each " +
      "reviewer wrote, learns how they rate, and takes that out."),
    h("dl.stats", names.map((name, i) => stat(name, totals[i]))),
    h("div.grid", businesses(), feed(setter(totals.slice(3), ["rate", "lag"])), reviewers(),
      biases(setter(totals, ["reviews", "businesses", "users"]))),
  ];
}

const leaderboard = (path, size, show, empty) => (name) =>
  paged(name, (page) => get(path, page), show, { size, empty, every: 3, held: inUse });

function businesses() {
  const columns = [
    ["Business", "name", (row) => link("business", row.business_id)],
    ["Reviews", "number", (row) => count(row.count)],
    [starScale(), "chart.aside", dumbbell],
    ["Raw", "number", (row) => fixed(row.raw)],
    ["Adjusted", "number", (row) => h("strong", fixed(row.adjusted))],
    ["Change", "number", (row) => change(row.adjusted - row.raw)],
  ];
  const show = (order) => (rows) => [table(columns, rows), h("p.note", order)];
  return card(
    "Businesses",
    [h("span.key.raw"), "raw mean", h("span.key.adjusted"), "adjusted"],
    choice("businesses", {
      "Top ranked": leaderboard("top", 8,
        show("A business with few reviews is ranked nearer the average."),
        () => hinted("No business has a rating.", PUBLISH)),
      "Most moved": leaderboard("most-moved", 8, show("By the size of the change, up or down."),
        () => advice("No adjusted rating differs from its raw mean.")),
    }),
  );
}

function reviewers() {
  const columns = (largest) => [
    ["Reviewer", "name", (row) => link("reviewer", row.user_id)],
    ["Texts read", "number", (row) => count(row.count)],
    ["", "chart", (row) => swing(row.bias, largest)],
    ["Bias", "number", (row) => change(row.bias)],
  ];
  const show = (rows) => table(columns(Math.max(0.5, Math.abs(rows[0].bias))), rows);
  const nobody = (kind) => () => hinted(`Nobody is ${kind}.`, NO_BIAS);
  return card(
    "Reviewers",
    "Bias is the stars given, less those that the text implies.",
    choice("reviewers", {
      Harshest: leaderboard("harshest", 5, show, nobody("harsh")),
      "Most generous": leaderboard("most-generous", 5, show, nobody("generous")),
    }),
  );
}

function biases(setTotals) {
  const show = ({ bias_histogram: bins }) =>
    bins.length ? biasHistogram(bins) : advice("There are no reviewers.");
  const histogram = panel(() => get("overview"), show, { every: 2, seen: setTotals });
  return card("How reviewers lean", "Reviewers by bias, to a tenth of a star.", histogram);
}

function feed(setTotals) {
  const who = (row) => [
    link("business", row.business_id),
    h("small", link("reviewer", row.user_id)),
  ];
  const columns = [
    ["Review", "name", who],
    ["Gave", "number", (row) => `${row.stars} ★`],
    ["Text says", "number", (row) => fixed(row.predicted_stars)],
    ["Helpful", "number", (row) => percent(row.helpfulness)],
  ];
  const show = ({ reviews }) =>
    reviews.length ? table(columns, reviews.slice(0, 7)) : advice("No recent review to show.");

  const stalled = hinted("Reviews are waiting, and none is being scored.",
    "If this lasts, read the workers’ log.");
  function seen(answer) {
    setTotals(answer);
    stalled.hidden = !(answer?.lag > 0 && answer.rate === 0);
  }
  seen();

  let paused = false;
  const pause = h("button", { onclick: toggle }, "Pause");
  function toggle() {
    paused = !paused;
    fill(pause, paused ? "Resume" : "Pause");
  }
  const held = (rows) => paused || inUse(rows);
  return card("Just scored", "A sample of the latest reviews.", h("div.tools", pause),
    panel(() => get("live"), show, { every: 1, held, seen }), stalled);
}
