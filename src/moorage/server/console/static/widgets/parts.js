// The small parts of every page. A tone is one of good, warn, bad, info, busy and plain.

import { to } from "../lib/address.js";
import { h, newId } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { icon } from "./icons.js";

/** Also names the browser's tab. `crumbs` are pairs of a title and an address. */
export function heading(title, { crumbs = [], about, actions } = {}) {
  document.title = `${title} · Moorage`;
  const trail = crumbs.map(([text, href]) => [link(href, text), icon("next")]);
  return h(
    "header.heading",
    h(
      "div",
      trail.length > 0 && h("nav.crumbs", { "aria-label": "Above this page" }, trail),
      h("h1", { tabindex: -1 }, title),
      about && h("p", about),
    ),
    actions && h("div.row", actions),
  );
}

/** `head` is a title, or a title and what stands beside it. */
export function card(head, ...body) {
  const [title, aside] = [head].flat();
  const id = newId();
  return h(
    "section.card",
    { "aria-labelledby": title && id },
    title && h("header", h("h2", { id }, title), aside),
    body,
  );
}

export function link(href, ...content) {
  return h("a", { href }, content);
}

/** Where a step acts: on a host, or in a cloud, which has no page. */
export function placeLink(place, selector = "a") {
  return place.startsWith("cloud:") ? place.replace(":", " ") : h(selector, { href: to.host(place) }, place);
}

/** The first few of `total` hosts. */
export function hostLinks(names, total = names.length) {
  const links = names.map((name, index) => [index > 0 && ", ", placeLink(name, "a.inline")]);
  return [links, total > names.length && ` and ${number(total - names.length)} more`];
}

export function muted(...content) {
  return h("span.muted", content);
}

export function badge(tone, text) {
  return h(`span.badge.tone-${tone}`, icon(tone), text);
}

export function tags(names) {
  const shown = names.map((name) => h("span.tag", name));
  return shown.length > 0 && h("span.tags", shown);
}

export function notice(tone, title, body, action) {
  return h(`div.notice.tone-${tone}`, icon(tone), h("div", title && h("strong", title), body), action);
}

export function empty(symbol, title, explanation, action) {
  const tone = symbol === "good" ? "tone-good" : null;
  return h("div.empty", { class: tone }, icon(symbol), h("strong", title), explanation && h("p", explanation), action);
}

export function loading() {
  return h("div.loading", { role: "status" }, h("span.unseen", "Loading"), h("i"), h("i"), h("i"));
}

export function tile(title, figure, note, { href, tone } = {}) {
  const properties = { href, class: tone && `tone-${tone}` };
  return h(`${href ? "a" : "div"}.card.tile`, properties, h("span", title), h("strong", figure), h("span.hint", note));
}

/** Those with nothing to say are left out. */
export function facts(entries) {
  const given = Object.entries(entries).filter(([, content]) => content);
  return h(
    "dl.facts",
    given.map(([name, content]) => [h("dt", name), h("dd", content)]),
  );
}

export function line(tone, content, detail, aside) {
  const text = h("div", h("div", content), detail && h("div.hint", detail));
  return h(`li.tone-${tone}`, icon(tone), text, aside);
}

/** `shares` are amounts by tone. The figures must stand beside it in words. */
export function meter(shares) {
  const parts = Object.entries(shares).filter(([, amount]) => amount > 0);
  return h(
    "div.meter",
    { "aria-hidden": true },
    parts.map(([tone, amount]) => h(`i.tone-${tone}`, { "--share": amount })),
  );
}

export function gauge(up, total, words = `${number(up)} of ${number(total)}`) {
  return h("div.gauge", meter({ good: up, warn: total - up }), words);
}

export function field(label, control, hint) {
  control.id = newId();
  const note = hint && h("div.hint", { id: newId() }, hint);
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div.field", h("label", { for: control.id }, label), control, note);
}

export function checkbox(label, properties = {}) {
  return h("label.check", h("input", { type: "checkbox", ...properties }), label);
}

/** `choices` are pairs of a value and its words. */
export function select(choices, properties = {}) {
  return h(
    "select",
    properties,
    choices.map(([value, text]) => h("option", { value }, text)),
  );
}

export function textInput(properties = {}) {
  return h("input", { type: "text", autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...properties });
}
