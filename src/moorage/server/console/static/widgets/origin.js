// Where a value came from, in words.

import { h } from "../lib/dom.js";
import { muted } from "./parts.js";

const LAYERS = {
  overrides: ["warn", "override"],
  owner: ["info", "its owner"],
  files: ["info", "site files"],
  default: ["plain", "default"],
  link: ["good", "link"],
  default_link: ["good", "default link"],
  generate: ["plain", "generated"],
  from: ["plain", "outside source"],
  output: ["plain", "a task's output"],
  none: ["plain", "no source"],
};

export function scopeWords(scope) {
  return scope === "site" ? "the site" : `the ${scope.replace(":", " ")}`;
}

export function origin({ layer, scope, file, line, priority }) {
  const [tone, name] = LAYERS[layer];
  const notes = [
    scope && `for ${scopeWords(scope)}`,
    priority && `priority ${priority}`,
    file && (line ? `${file}:${line}` : file),
  ];
  return [h(`span.badge.tone-${tone}`, name), " ", muted(notes.filter(Boolean).join(" · "))];
}
