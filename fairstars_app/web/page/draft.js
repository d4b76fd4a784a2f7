// Type a review, and see its scores and the words behind them.

import { post } from "./api.js";
import { starBars, swing } from "./charts.js";
import { advice, card, fill, h, prose, stat, table, title } from "./dom.js";
import { change, count, direction, fixed, percent, plural, signed } from "./figures.js";
import { panel } from "./panels.js";

const EXAMPLE = "The noodles were delicious and the staff could not have been friendlier. " +
  "We waited too long for a table, and the room is a bit noisy, but I will be back.";

export function draft() {
  const text = h("textarea", { id: "text", rows: 5, required: "", dir: "auto" });
  const given = h("select", { id: "stars" },
    h("option", { value: "" }, "As the text implies"),
    [5, 4, 3, 2, 1].map((number) => h("option", { value: number }, plural(number, "star"))));
  const result = h("div", { "aria-live": "polite" });
  text.value = sessionStorage.getItem("draft") ?? "";
  given.value = sessionStorage.getItem("draft stars") ?? "";

  function changed() {
    fill(result);
    sessionStorage.setItem("draft", text.value);
    sessionStorage.setItem("draft stars", given.value);
  }
  const scores = (body) => panel(() => post("score", body), (answer) => explanation(body, answer));
  function score(event) {
    event.preventDefault();
    fill(result, scores({ text: text.value.toWellFormed(), stars: Number(given.value) || null }));
  }
  function example(event) {
    if (text.value.trim() && text.value !== EXAMPLE) {
      const note = h("h2.apart", "These scores are the example’s. Your draft is untouched.");
      return fill(result, note, scores({ text: EXAMPLE }));
    }
    text.value = EXAMPLE;
    changed();
    score(event);
  }

  return [
    title("Try a review"),
    h("p.lead", "See what the model reads in a text. " +
      "Your draft stays in this tab, and the server keeps none of it."),
    h("form.card", { onsubmit: score, oninput: changed },
      h("label", { for: "text" }, "Review text"),
      text,
      h("div.row",
        h("label", { for: "stars" }, "Stars given"),
        given,
        h("button.last", { type: "button", onclick: example }, "Use an example"),
        h("button.primary", "Score it"))),
    result,
  ];
}

function explanation(body, { scored, phrases, factors }) {
  const readable = scored.predicted_stars !== null;
  const words = readable
    ? [marked(body.text, phrases), weights("Phrase", "Stars", phrases, (row) => row.text, 2)]
    : advice("The model cannot read this text. Try a sentence or two in its language.");
  const felt = factors.filter((factor) => factor.weight !== 0);
  return [
    h("dl.stats",
      stat("Stars the text implies", fixed(scored.predicted_stars)),
      readable && body.stars && stat("Gap", change(body.stars - scored.predicted_stars)),
      stat("Helpful votes", percent(scored.helpfulness)),
      stat("Words", count(scored.features.words)),
      stat("Reading grade (ARI)", count(scored.features.ari))),
    h("div.grid",
      card("The words behind the stars", "What each phrase adds, found by leaving it out.", words),
      h("div.stack",
        readable && card("Chance of each star", `From the text alone, by model ${scored.model}.`,
          starBars(scored.star_probabilities, percent)),
        card("What makes it helpful", `Against an average review, if it gives ${scored.stars} ★.`,
          weights("Factor", "Share", felt, (row) => row.name, 3)))),
  ];
}

function weights(heading, unit, rows, name, digits) {
  const largest = Math.max(...rows.map((row) => Math.abs(row.weight)));
  const columns = [
    [heading, "words", name],
    ["", "chart", (row) => swing(row.weight, largest)],
    [unit, "number", (row) => change(row.weight, digits)],
  ];
  return rows.length > 0 && table(columns, rows);
}

function marked(text, phrases) {
  // The server counts code points, and JavaScript's strings count UTF-16 units.
  const letters = [...text];
  const part = (start, end) => prose(letters.slice(start, end).join(""));
  const pieces = [];
  let done = 0;
  for (const { start, end, weight } of phrases.toSorted((a, b) => a.start - b.start)) {
    const mark = h(`mark.${direction(weight)}`, { title: signed(weight) }, part(start, end));
    pieces.push(part(done, start), mark);
    done = end;
  }
  return h("p.written.marked", { dir: "auto" }, pieces, part(done));
}
