// The frame that a business's page and a reviewer's share.

import { get } from "./api.js";
import { advice, failure, h, title } from "./dom.js";
import { panel } from "./panels.js";

export function subject(kind, path, id, render) {
  const unknown = `No live review has this ${kind.toLowerCase()} id. Ids must match exactly: ` +
    "check it and use Find, or pick one from the overview.";
  const failed = (error) => (error.status === 404 ? advice(unknown) : failure(error));
  return [
    h("p.kind", kind),
    title(h("bdi", id)),
    panel(() => get(path, { id }), render, { failed }),
  ];
}
