// Elements. A string child becomes a text node, so nothing that users wrote is read as markup.

/** h("p.note", {title: "..."}, "text", node). `on...` adds a listener; `--name` sets a variable. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  fill(element, children);
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

export const address = (kind, id) => `#/${kind}?${new URLSearchParams({ id })}`;

export function link(kind, id) {
  if (id === null) return h("span.quiet", "anonymous");
  return h("a.id", { href: address(kind, id), title: id }, h("bdi", id));
}

export const title = (...text) => h("h1", { tabindex: -1 }, text);

export const card = (heading, note, ...content) =>
  h("section.card", { "aria-label": heading }, h("h2", heading), h("p.note", note), content);

export const stat = (label, value) => h("div.stat", h("dt", label), h("dd", value));

/** Text in which `backticks` mark commands. */
export const withCommands = (text) =>
  text.split("`").map((part, i) => (i % 2 ? h("code", part) : part));

export const advice = (text) => h("p.advice", withCommands(text));

const ENTITIES = {
  amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: " ", "#34": '"', "#39": "'",
};
const ENTITY = new RegExp(`&(${Object.keys(ENTITIES).join("|")});`, "g");

/** A review's text, with the breaks and punctuation that sites export as HTML. It stays text. */
export const prose = (text) =>
  text.replace(/<br ?\/?>/gi, "\n").replace(ENTITY, (_, name) => ENTITIES[name]);

export function failure(error) {
  const note = advice(error.message);
  note.classList.add("failure");
  note.setAttribute("role", "alert");
  return note;
}

/** Each column is [heading, class, row => content]. On a phone, `aside` makes two-line rows. */
export function table(columns, rows) {
  const heading = ([name, kind]) => h(`th.${kind}`, { scope: "col" }, name);
  const line = (row) => h("tr", columns.map(([, kind, show]) => h(`td.${kind}`, show(row))));
  return h("table", h("thead", h("tr", columns.map(heading))), h("tbody", rows.map(line)));
}
