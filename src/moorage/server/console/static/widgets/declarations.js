// The declarations in which two revisions differ.

import { h } from "../lib/dom.js";
import { origin } from "./origin.js";
import { paged } from "./paged.js";
import { muted } from "./parts.js";
import { diff } from "./values.js";

const CHANGES = { added: "good", changed: "warn", removed: "bad" };
const KINDS = { template: "component", tasks: "tasks of", host_defaults: "defaults for each" };

function declaration(it) {
  const title = h("span", muted(KINDS[it.kind] ?? it.kind), " ", h("strong", it.name));
  const head = h("div.row", h(`span.badge.tone-${CHANGES[it.change]}`, it.change), title, h("span", origin(it)));
  return h("li", h("div.report", head, it.diff && diff(it.diff)));
}

export function declarationList(load, options) {
  const render = (found) => h("ul.lines", found.map(declaration));
  return paged({ load, render, search: "declarations", limit: 10, live: false, ...options });
}
