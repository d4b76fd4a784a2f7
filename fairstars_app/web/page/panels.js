// Parts of a page that load by themselves, so that one outage leaves the others standing.

import { advice, failure, fill, h } from "./dom.js";

const MAX_DEPTH = 1000;
const RETRY_SECONDS = 3;

/**
 * Show `render(await load())`, again `every` so many seconds, and again after an outage.
 * It stops when it leaves the page, and rests while the tab is hidden or `paused()`.
 */
export function panel(load, render, { every, paused = () => false, failed = failure } = {}) {
  const element = h("div.panel", h("p.advice", "Loading…"));
  let shown, timer;
  let latest = 0;
  // Redrawing would take a link from under the keyboard or the pointer.
  const held = () => paused() || element.querySelector("a:focus, a:hover");

  function schedule(seconds) {
    timer = setTimeout(() => {
      if (!element.isConnected) return;
      if (document.hidden || held()) schedule(seconds);
      else refresh(false);
    }, seconds * 1000);
  }

  async function refresh(asked = true) {
    clearTimeout(timer);
    const turn = ++latest;
    const { answer, error } = await load().then((answer) => ({ answer }), (error) => ({ error }));
    if (turn !== latest) return;
    const state = error ? error.message : JSON.stringify(answer);
    if (state !== shown && (asked || !held())) {
      fill(element, error ? failed(error) : render(answer));
      shown = state;
    }
    const outage = error && !(error.status < 500);
    if (every || outage) schedule(outage ? RETRY_SECONDS : every);
  }

  refresh();
  return Object.assign(element, { refresh });
}

/**
 * A panel with Previous and Next, down to `depth` rows.
 * `render(rows, answer)` gets at most `size` of `rowsOf(answer)`.
 */
export function paged(load, render, options) {
  const { size = 8, depth = MAX_DEPTH, empty, every, rowsOf = (answer) => answer } = options;
  let offset = 0;
  const button = (label, step) => {
    const usable = (event) => event.target.getAttribute("aria-disabled") !== "true";
    return h("button", { onclick: (event) => usable(event) && turnTo(offset + step) }, label);
  };
  const [previous, next, place] = [button("Previous", -size), button("Next", size), h("span")];
  const pager = h("div.pager", { hidden: "" }, place, previous, next);

  function turnTo(wanted) {
    offset = Math.max(0, Math.min(wanted, depth - size));
    body.refresh();
  }

  function show([from, answer]) {
    const rows = rowsOf(answer).slice(0, size);
    const more = rowsOf(answer).length > size;
    pager.hidden = !from && !more;
    // A disabled button would drop the keyboard's focus.
    previous.setAttribute("aria-disabled", !from);
    next.setAttribute("aria-disabled", !more);
    fill(place, rows.length > 0 && `${from + 1}–${from + rows.length}`);
    return rows.length ? render(rows, answer) : advice(from ? "There are no more." : empty);
  }

  // One row more than is shown tells whether another page follows.
  const page = () => ({ limit: Math.min(size + 1, depth - offset), offset });
  const body = panel(async () => [offset, await load(page())], show, { every });
  return h("div", body, pager);
}

/** Buttons that choose which of `views` (label: () => element) is shown. */
export function choice(views) {
  const body = h("div");
  const buttons = Object.keys(views).map((label) => h("button", { onclick: choose }, label));

  function choose({ target }) {
    for (const button of buttons) button.setAttribute("aria-pressed", button === target);
    fill(body, views[target.textContent]());
  }

  choose({ target: buttons[0] });
  return [h("div.tools.choice", buttons), body];
}
