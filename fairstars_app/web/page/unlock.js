// Ask for the server's token.

import { hasToken, setToken } from "./api.js";
import { advice, failure, h, title } from "./dom.js";

export function unlock(then) {
  // Anything else could not be sent in a header.
  const printable = { pattern: "[ -~]+", title: "Letters, digits and ASCII punctuation" };
  const token = h("input", { id: "token", type: "password", required: "", ...printable });
  function submit(event) {
    event.preventDefault();
    setToken(token.value.trim());
    then();
  }
  return [
    title("This server needs its token"),
    h("form.card.unlock", { onsubmit: submit },
      hasToken() && failure(new Error("That token was refused. Check it, and try again.")),
      h("div.row", h("label", { for: "token" }, "Token"), token, h("button.primary", "Unlock")),
      advice("It is the `FAIRSTARS_TOKEN` that the server started with. Under Docker Compose, " +
        "`docker compose exec serve cat token` shows it. This tab keeps it until you close it.")),
  ];
}
