// The frame that a business's page and a reviewer's share.

import { advice, failure, fill, h, title } from "./dom.js";
import { panel } from "./panels.js";

/** `summary(await load())` is kept current. `details(version)` stand below it while it loads. */
export function subject(kind, id, load, summary, details) {
  const unknown = `No live review has this ${kind.toLowerCase()} id. Ids must match exactly: ` +
    "check it and use Find, or pick one from the overview.";
  const failed = (error) => (error.status === 404 ? advice(unknown) : failure(error));
  const below = h("div");
  let version;

  function seen(answer) {
    version = JSON.stringify(answer);
    if (!answer) fill(below);
    else if (!below.firstChild && below.isConnected) fill(below, details(() => version));
  }

  return [
    h("p.kind", kind),
    title(h("bdi", id)),
    panel(load, summary, { every: 2, seen, failed }),
    below,
  ];
}
