// The banner: whatever `fairstars status` finds wrong, the gravest first.

import { get } from "./api.js";
import { h, withCommands } from "./dom.js";
import { panel } from "./panels.js";

const HEADINGS = { problem: "Something needs fixing now", warning: "Something needs a look" };

function banner(checks) {
  const levels = Object.keys(HEADINGS);
  const found = levels.flatMap((level) => checks.filter((check) => check.level === level));
  if (!found.length) return null;
  const details = new Set(found.map((check) => check.detail));
  const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");
  return h(`section.banner.${found[0].level}`, { "aria-label": "Status" },
    h("h2", HEADINGS[found[0].level]),
    h("ul", [...details].map((detail) => h("li", withCommands(sentence(detail))))));
}

const failed = (error) =>
  error.status !== 401 && banner([{ level: "problem", detail: error.message }]);

export const status = () => panel(() => get("status"), banner, { every: 2, failed });
