// The server's last look at the hosts, from which all that is said to be running or drifted comes.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { action } from "./dialog.js";
import { icon } from "./icons.js";
import { card, empty, notice } from "./parts.js";
import { report } from "./prose.js";
import { following } from "./region.js";
import { age } from "./time.js";

/** Its age, and a button to look again. */
export function freshness() {
  const words = ([seen, current]) => (current ? ["Hosts seen ", age(seen)] : [icon("busy"), "Looking at the hosts"]);
  return [
    following(
      ({ status }) => [status.seen, status.current || Boolean(status.error && status.seen)],
      words,
      "span.row.freshness.hint",
    ),
    action("button", [icon("refresh"), "Look again"], () => post("/status")),
  ];
}

/** Draws `content` once the hosts have been seen. */
export function onceSeen(content) {
  const failure = (error) => error && notice("bad", "The hosts could not be looked at", report(error));
  const draw = ([seen, failed, committed]) => {
    if (!committed)
      return card(
        null,
        empty("configuration", "Nothing has been committed", [
          "Run ",
          h("code", "moorage commit"),
          " in the site's directory.",
        ]),
      );
    if (seen) return content();
    return (
      !failed && card(null, empty("busy", "Looking at the hosts", "On a large site, the first look takes a while."))
    );
  };
  return [
    following(({ status }) => status.error, failure),
    following(
      ({ status, revision }) => [Boolean(status.seen), !status.seen && Boolean(status.error), revision > 0],
      draw,
    ),
  ];
}
