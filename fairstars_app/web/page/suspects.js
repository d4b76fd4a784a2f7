// What a moderator should look at, each with the commands that would hide it.

import { get } from "./api.js";
import { advice, fill, h, link, title, withCommands } from "./dom.js";
import { count } from "./figures.js";
import { paged } from "./paging.js";

const KINDS = {
  newcomers: "New accounts",
  surge: "A surge",
  copies: "Copied text",
  repeats: "Repeat reviews",
  contradictions: "Stars against the text",
};

export function suspects() {
  const load = async ({ limit, offset }) =>
    (await get("suspects", { limit: offset + limit, commands: true })).slice(offset);
  return [
    title("Suspects"),
    h("p.lead", withCommands("Read the reviews first: honest ones appear here too. " +
      "A row’s command hides them; with `restore` in place of `hide`, it dismisses the row.")),
    h("div.card", paged("suspects", load, (rows) => h("ol.entries", rows.map(suspect)), {
      size: 10,
      every: 5,
      empty: () => advice("Nothing stands out."),
    })),
  ];
}

function suspect({ kind, subject_kind: of, subject, summary, user_ids: users, commands }) {
  const who = of === "review"
    ? h("span.id", "review ", h("bdi", subject))
    : link(of === "user" ? "reviewer" : of, subject);
  return h("li",
    h("div.byline", h("span.tag", KINDS[kind]), h("strong.id", who)),
    h("p", summary),
    users.length > 0 && h("p.among.quiet", "Among them:", users.map((id) => link("reviewer", id))),
    commands.length > 0 && copyable(commands));
}

function copyable(commands) {
  const text = commands.join("\n");
  const block = h("pre", { tabindex: 0, dir: "ltr" }, text);
  const label = commands.length > 1 ? `Copy all ${count(commands.length)}` : "Copy";
  function copy({ target }) {
    getSelection().selectAllChildren(block);
    // The newer clipboard API is withheld from a page that comes over plain HTTP.
    fill(target, document.execCommand("copy") ? "Copied" : "Selected");
    setTimeout(() => fill(target, label), 2000);
  }
  return h("div.command", block, h("button", { onclick: copy }, label));
}
