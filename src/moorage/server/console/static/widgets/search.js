// One search for everything that has a page. `/` or Ctrl-K opens it, and the arrow keys move through what it finds.

import { path, to, withQuery } from "../lib/address.js";
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";
import { icon } from "./icons.js";
import { afterTyping } from "./paged.js";
import { empty, muted, textInput } from "./parts.js";
import { trouble } from "./region.js";

const ADDRESSES = {
  host: ({ name }) => to.host(name),
  service: ({ name, within }) => to.service(within, name),
  daemon: ({ name, within }) => withQuery(to.host(within), { q: name }),
  disk: ({ within }) => to.host(within),
  component: ({ name }) => to.component(name),
  setting: ({ name, within }) => to.setting(within, name.slice(within.length + 1)),
  entry: ({ name, within }) => {
    const [page, panel] = within.split("/");
    return withQuery(to.page(page), { [`${panel}.q`]: name });
  },
  run: ({ name, within }) => (within === "plan" ? path`#/plan/${name}` : to.run(name)),
};
const MOVES = { ArrowDown: 1, ArrowUp: -1 };

function hitLink(hit, onclick) {
  const parts = [h("span.tag", hit.kind), h("strong", hit.name), hit.detail && muted(hit.detail)];
  return h("li", h("a.row", { href: ADDRESSES[hit.kind](hit), onclick }, parts));
}

function openSearch() {
  if (document.querySelector("dialog")) return;
  const results = h("div");
  const count = h(
    "div.hint",
    { role: "status" },
    "Hosts, services, daemons, disks, pools, resources, settings and runs.",
  );
  const close = () => dialog.close();
  let flight;
  let shown = "";

  async function search() {
    const q = input.value.trim();
    if (q === shown) return;
    flight?.abort();
    const { signal } = (flight = new AbortController());
    try {
      const { items, more } = await get("/search", { q }, signal);
      const hits = items.map((hit) => hitLink(hit, close));
      fill(
        results,
        hits.length ? h("ul.hits", hits) : q && empty("search", "Nothing matches", "Try a part of a name."),
      );
      fill(count, counted(hits.length, "result"), more > 0 && `, and ${number(more)} more. Add a word to narrow them.`);
      shown = q;
    } catch (error) {
      if (!signal.aborted) fill(results, trouble(error, "The search failed"));
    }
  }

  async function onkeydown(event) {
    // A search field would take Escape for itself.
    if (event.key === "Escape") return close();
    const opens = event.key === "Enter" && event.target === input;
    if (!opens && !(event.key in MOVES)) return;
    event.preventDefault();
    await search();
    const stops = [input, ...results.querySelectorAll("a")];
    if (opens) stops[1]?.click();
    else stops.at((stops.indexOf(event.target) + MOVES[event.key]) % stops.length).focus();
  }

  const input = textInput({ type: "search", "aria-label": "Search everything", oninput: afterTyping(search) });
  const content = h("div.stack.tight.padded", h("div.search", icon("search"), input), count, results);
  const onclick = (event) => event.target === dialog && close();
  const properties = { "aria-label": "Search", onkeydown, onclick, onclose: () => dialog.remove() };
  const dialog = h("dialog.finder", properties, content);
  document.body.append(dialog);
  dialog.showModal();
}

function onShortcut(event) {
  const typing = event.target.matches?.("input, textarea, select");
  const chord = event.ctrlKey || event.metaKey;
  if (chord ? event.key !== "k" : event.key !== "/" || typing) return;
  event.preventDefault();
  openSearch();
}

export function searchButton() {
  addEventListener("keydown", onShortcut);
  const properties = { type: "button", "aria-keyshortcuts": "/ Control+K", onclick: openSearch };
  return h("button.finding", properties, icon("search"), "Search", h("kbd", { "aria-hidden": true }, "/"));
}
