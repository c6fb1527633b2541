// Moments, shown as their age, which goes on growing.

import { now } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { span } from "../lib/format.js";

function words(moment) {
  const seconds = now() - Date.parse(moment) / 1000;
  return Math.abs(seconds) < 5 ? "just now" : seconds > 0 ? `${span(seconds)} ago` : `in ${span(-seconds)}`;
}

export function dated(moment) {
  return new Date(moment).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
}

export function age(moment) {
  return h("time", { datetime: moment, title: dated(moment) }, words(moment));
}

setInterval(() => {
  for (const element of document.querySelectorAll("time")) {
    const text = words(element.dateTime);
    if (text !== element.textContent) element.textContent = text;
  }
}, 1000);
