// Settings' values, changes to them, diffs, and what commands printed.

import { differences } from "../lib/differences.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { icon } from "./icons.js";
import { muted } from "./parts.js";

const MASK = "<secret>";
const LONGEST_INLINE = 160;
const LINE_TONES = { "+": "tone-good", "-": "tone-bad", "@": "tone-info" };

function isPending(value) {
  return typeof value?.pending === "string" && Object.keys(value).length === 1;
}

function inline(given) {
  return typeof given === "string" ? given : JSON.stringify(given);
}

function isLong(given) {
  const text = inline(given);
  return text.length > LONGEST_INLINE || text.includes("\n");
}

/** A long one is folded. Text is `quoted` where it could be taken for something else. */
export function value(given, { quoted = false } = {}) {
  if (given === MASK) return h("span.badge.tone-secret", icon("lock"), "secret");
  if (isPending(given)) return [h("span.badge.tone-warn", icon("history"), "pending"), " ", muted(given.pending)];
  if (given === "") return muted("empty text");
  if (!isLong(given)) return h("code.value", quoted ? JSON.stringify(given) : inline(given));
  const whole = typeof given === "string" ? given : JSON.stringify(given, null, 2);
  return h("details", h("summary", extent(given)), block(whole));
}

function extent(given) {
  if (Array.isArray(given)) return `A list of ${counted(given.length, "item")}`;
  if (typeof given !== "string") return `A mapping of ${counted(Object.keys(given).length, "key")}`;
  return `Text of ${counted(given.trimEnd().split("\n").length, "line")}, ${counted(given.length, "character")}`;
}

/** A side that is null does not exist. Long values are shown by the lines that differ. */
export function change({ old, new: now }) {
  const comparable = [old, now].every((side) => side !== null && side !== MASK && !isPending(side));
  const lines = comparable && [old, now].some(isLong) && differences(old, now);
  if (lines) return diff(lines);
  const quoted = comparable && (typeof old !== typeof now || inline(old).trim() === inline(now).trim());
  const before = old !== null && h("del", h("span.unseen", "was "), value(old, { quoted }));
  const after = now !== null && h("ins", h("span.unseen", " becomes "), value(now, { quoted }));
  return h("div.change", before || muted("not set"), icon("arrow"), after || muted("not set"));
}

export function block(text) {
  return h("pre.block", { tabindex: 0 }, text);
}

export function diff(text) {
  const lines = text.replace(/\n$/, "").split("\n");
  const tone = (line) => LINE_TONES[line[0]] ?? "same";
  return h(
    "pre.block.diff",
    { tabindex: 0 },
    lines.map((line) => h("span", { class: tone(line) }, line || " ")),
  );
}
