// Show the page that the address names.

import { get } from "./api.js";
import { business } from "./business.js";
import { address, fill } from "./dom.js";
import { draft } from "./draft.js";
import { overview } from "./overview.js";
import { reviewer } from "./reviewer.js";
import { status } from "./status.js";
import { suspects } from "./suspects.js";
import { unlock } from "./unlock.js";
import { keepScroll, restoreScroll } from "./visit.js";

const PAGES = new Map([
  ["#/business", business],
  ["#/reviewer", reviewer],
  ["#/suspects", suspects],
  ["#/try", draft],
]);
const main = document.querySelector("main");

function show() {
  const [path, ...query] = location.hash.split("?");
  const page = PAGES.get(path);
  fill(main, (page ?? overview)(new URLSearchParams(query.join("?")).get("id") ?? ""));
  document.title = page ? `${main.querySelector("h1").textContent} · Fairstars` : "Fairstars";
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.hash === (page ? path : "#/") ? "page" : "false");
  }
  restoreScroll();
}

function arrive() {
  show();
  main.querySelector("h1").focus({ preventScroll: true });
}

/** Spaces around a pasted id are dropped, unless that very id exists. */
async function intended(kind, typed) {
  const trimmed = typed.trim() || typed;
  if (trimmed === typed) return typed;
  return get(kind === "reviewer" ? "user" : kind, { id: typed }).then(() => typed, () => trimmed);
}

async function find(event) {
  event.preventDefault();
  const { kind, wanted } = event.target.elements;
  const hash = address(kind.value, await intended(kind.value, wanted.value));
  history[hash === location.hash ? "replaceState" : "pushState"](null, "", hash);
  arrive();
}

addEventListener("popstate", arrive);
addEventListener("locked", () => {
  if (main.querySelector(".unlock")) return;
  fill(main, unlock(arrive));
  main.querySelector("input").focus();
});
document.querySelector("#find").addEventListener("submit", find);
fill(document.querySelector("#status"), status());
keepScroll();
show();
