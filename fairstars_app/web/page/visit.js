// What Back, Forward and a reload bring back. It lives in the browser's entry for this visit.

export const recall = (name) => history.state?.[name];

export function remember(name, value) {
  if (recall(name) !== value) history.replaceState({ ...history.state, [name]: value }, "");
}

export function keepScroll() {
  history.scrollRestoration = "manual";
  const note = () => remember("scroll", scrollY);
  for (const event of ["scrollend", "click", "submit", "beforeunload"]) {
    addEventListener(event, note, { capture: true });
  }
}

export function restoreScroll() {
  const top = recall("scroll") ?? 0;
  // The panels have yet to load, so make room for them.
  document.body.style.minHeight = `${top && top + innerHeight}px`;
  scrollTo(0, top);
}
