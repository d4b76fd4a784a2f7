// A panel with Previous and Next.

import { advice, failure, fill, h } from "./dom.js";
import { count } from "./figures.js";
import { panel } from "./panels.js";
import { recall, remember } from "./visit.js";

const MAX_DEPTH = 1000;

/**
 * `render(rows, answer)` gets at most `size` of `rowsOf(answer)`, down to `depth` rows.
 * `empty()` draws a list with none. Other options are a panel's.
 */
export function paged(name, load, render, options) {
  const { size = 8, depth = MAX_DEPTH, empty, rowsOf = (answer) => answer } = options;
  let offset = recall(name) ?? 0;
  let range = "";
  const button = (label, step) => h("button", { onclick: (event) => turn(event, step) }, label);
  const [previous, next] = [button("Previous", -size), button("Next", size)];
  const position = h("span", { role: "status" });
  const pager = h("div.pager", { hidden: "" }, position, previous, next);

  async function turn({ target, detail: clicks }, step) {
    const secondOfTwo = clicks > 0 && clicks % 2 === 0;
    if (secondOfTwo || body.ariaBusy === "true" || target.ariaDisabled === "true") return;
    offset = Math.max(0, Math.min(offset + step, depth - 1));
    remember(name, offset);
    body.ariaBusy = true;
    fill(position, "Loading…");
    await body.refresh();
    body.ariaBusy = false;
    fill(position, range);
  }

  function show([from, answer]) {
    const rows = rowsOf(answer).slice(0, size);
    const more = rowsOf(answer).length > size;
    pager.hidden = !from && !more;
    // A disabled button would drop the keyboard's focus.
    previous.ariaDisabled = !from;
    next.ariaDisabled = !more;
    range = rows.length ? `${count(from + 1)}–${count(from + rows.length)}` : "";
    fill(position, range);
    if (rows.length) return render(rows, answer);
    return from ? advice("There are no more.") : empty();
  }

  function failed(error) {
    range = "";
    fill(position);
    previous.ariaDisabled = !offset;
    next.ariaDisabled = true;
    return failure(error);
  }

  // One row more than is shown tells whether another page follows.
  const page = () => ({ limit: Math.min(size + 1, depth - offset), offset });
  const body = panel(async () => [offset, await load(page())], show, { ...options, failed });
  return h("div", body, pager);
}
