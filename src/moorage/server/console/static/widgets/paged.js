// A list that the server searches and pages, so that only what is shown is fetched.

import { here, remember } from "../lib/address.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { icon } from "./icons.js";
import { empty, select, textInput } from "./parts.js";
import { region } from "./region.js";

const TYPING = 200;

export function afterTyping(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, TYPING);
  };
}

/** What `load` needs, for a route that is simply read. */
export function from(path, fixed = {}) {
  return (query, signal) => get(path, { ...fixed, ...query }, signal);
}

/**
 * `load(query, signal)` gives a page with `items` and `total`, which `render(items, page)` draws. `none` is shown
 * if there is nothing at all. `search` names what is searched, and `filters` maps a parameter to its label and choices.
 * The search, the filters and the page stand in the address, after `prefix`, unless that is null.
 * A short list has a search box only if it is `searchable`, as when the search finds more than the rows show.
 */
export function paged({ load, render, none, search, searchable, filters = {}, limit = 25, prefix = "", live = true }) {
  const given = (name) => (prefix === null ? "" : (here().query[prefix + name] ?? ""));
  const query = Object.fromEntries(["q", ...Object.keys(filters)].map((name) => [name, given(name)]));
  let page = Math.min(Math.max(parseInt(given("page")) || 1, 1), 1e6);

  function move(changes, to = 1) {
    Object.assign(query, changes);
    page = to;
    const noted = Object.entries({ ...query, page: page > 1 ? page : "" }).map(([name, it]) => [prefix + name, it]);
    if (prefix !== null && list.isConnected) remember(Object.fromEntries(noted));
    list.reload();
  }

  async function fetchPage(signal) {
    const found = await load({ ...query, limit, offset: (page - 1) * limit }, signal);
    const last = Math.max(Math.ceil(found.total / limit), 1);
    if (page <= last) return { ...found, page, last, narrowed: Object.values(query).some(Boolean) };
    page = last;
    return fetchPage(signal);
  }

  function draw(found) {
    // A search box above a handful of rows is only in the way.
    if (toolbar && (searchable || found.narrowed || found.total > 8 || Object.keys(filters).length))
      toolbar.hidden = false;
    if (found.total) return [render(found.items, found), found.last > 1 && pager(found, limit, (to) => move({}, to))];
    return found.narrowed ? empty("search", "Nothing matches", "Try other words, or another filter.") : none;
  }

  const choices = Object.entries(filters).map(([name, [label, options]]) =>
    select(options, {
      "aria-label": label,
      value: query[name],
      onchange: (event) => move({ [name]: event.target.value }),
    }),
  );
  const toolbar =
    search &&
    h(
      "div.toolbar",
      { hidden: true },
      searchBox(search, query.q, (q) => move({ q })),
      choices,
    );
  const list = region(fetchPage, draw, { live });
  return Object.assign(h("div.paged", toolbar, list), { reload: list.reload });
}

function searchBox(what, value, onSearch) {
  const input = textInput({
    type: "search",
    value,
    placeholder: `Search ${what}`,
    "aria-label": `Search ${what}`,
    oninput: afterTyping(() => onSearch(input.value.trim())),
    // Inside a dialog, Enter would otherwise confirm it.
    onkeydown: (event) => event.key === "Enter" && event.preventDefault(),
  });
  return h("div.search", icon("search"), input);
}

function pager({ page, last, total, items }, limit, turn) {
  const first = (page - 1) * limit + 1;
  // One that is really disabled would lose the focus at the end of the list.
  const button = (label, symbol, to) => {
    const off = to < 1 || to > last;
    const properties = { type: "button", "aria-label": label, "aria-disabled": off, onclick: () => off || turn(to) };
    return h("button.small", properties, icon(symbol));
  };
  return h(
    "div.pager",
    h("span", { role: "status" }, `${number(first)}–${number(first + items.length - 1)} of ${number(total)}`),
    button("Previous page", "previous", page - 1),
    button("Next page", "next", page + 1),
  );
}
