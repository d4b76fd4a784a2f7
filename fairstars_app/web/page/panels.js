// Parts of a page that load by themselves, so that one outage leaves the others standing.

import { advice, failure, fill, h } from "./dom.js";
import { recall, remember } from "./visit.js";

const RETRY_SECONDS = 3;
const GLANCE_SECONDS = 0.25;
const MOST_REST_SECONDS = 10;
const CONTROLS = "a, button, [tabindex]";

/**
 * Show `render(await load())`, and load again after an outage. It stops when it leaves the page.
 *
 * every:   load again after so many seconds
 * version: or else, load again when this function's value has changed
 * held:    while this is true of the element, new answers are not drawn, though failures are
 * seen:    gets every answer, drawn or not, or nothing after a failure
 * failed:  draws an error
 */
export function panel(load, render, { every, version, held, seen, failed = failure } = {}) {
  const [body, trouble] = [h("div", advice("Loading…")), h("div")];
  const element = h("div.panel", body, trouble);
  let shown, reported, loaded, timer;
  let latest = 0;

  function schedule(seconds) {
    timer = setTimeout(() => {
      if (!element.isConnected) return;
      if (document.hidden || (version && version() === loaded)) schedule(GLANCE_SECONDS);
      else refresh(false);
    }, seconds * 1000);
  }

  async function refresh(asked = true) {
    clearTimeout(timer);
    const [turn, began, wanted] = [++latest, performance.now(), version?.()];
    const { answer, error } = await load().then((answer) => ({ answer }), (error) => ({ error }));
    if (turn !== latest) return;
    loaded = error ? undefined : wanted;
    seen?.(answer);
    if (reported !== error?.message) fill(trouble, error && failed(error));
    reported = error?.message;
    const state = JSON.stringify(answer) ?? "";
    if (state !== shown && (asked || !held?.(body))) {
      redraw(body, !error && render(answer));
      shown = state;
    }
    const took = (performance.now() - began) / 1000;
    if (error && !(error.status < 500)) schedule(RETRY_SECONDS);
    // A large business that never holds still must not keep the server busy.
    else if (version) schedule(Math.min(10 * took, MOST_REST_SECONDS));
    else if (every) schedule(every);
  }

  refresh();
  return Object.assign(element, { refresh });
}

/** For `held`, where rows change places: no link may leave the pointer or the keyboard. */
export const inUse = (element) => element.querySelector("a:focus, a:hover") !== null;

function redraw(element, content) {
  const focused = [...element.querySelectorAll(CONTROLS)].indexOf(document.activeElement);
  fill(element, content);
  element.querySelectorAll(CONTROLS)[focused]?.focus({ preventScroll: true });
}

/** Buttons that choose which of `views` (label: label => element) is shown. */
export function choice(name, views) {
  const body = h("div");
  const labels = Object.keys(views);
  const buttons = labels.map((label) => h("button", { onclick: () => choose(label) }, label));

  function choose(label) {
    remember(name, label);
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", labels[i] === label));
    fill(body, views[label](label));
  }

  choose(recall(name) ?? labels[0]);
  return [h("div.tools.choice", buttons), body];
}
