// Show the page that the address names.

import { business } from "./business.js";
import { address, fill } from "./dom.js";
import { draft } from "./draft.js";
import { overview } from "./overview.js";
import { reviewer } from "./reviewer.js";
import { unlock } from "./unlock.js";

const PAGES = new Map([["#/business", business], ["#/reviewer", reviewer], ["#/try", draft]]);
const main = document.querySelector("main");

function show() {
  const [path, ...query] = location.hash.split("?");
  const page = PAGES.get(path);
  fill(main, (page ?? overview)(new URLSearchParams(query.join("?")).get("id") ?? ""));
  document.title = page ? `${main.querySelector("h1").textContent} · Fairstars` : "Fairstars";
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.hash === (page ? path : "#/") ? "page" : "false");
  }
}

function arrive() {
  show();
  scrollTo(0, 0);
  main.querySelector("h1").focus({ preventScroll: true });
}

addEventListener("hashchange", arrive);
addEventListener("locked", () => {
  if (main.querySelector(".unlock")) return;
  fill(main, unlock(arrive));
  main.querySelector("input").focus();
});
document.querySelector("#find").addEventListener("submit", (event) => {
  event.preventDefault();
  const { kind, wanted } = event.target.elements;
  location.hash = address(kind.value, wanted.value);
});
show();
