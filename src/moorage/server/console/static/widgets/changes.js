// What a change reaches, and the review that comes before its commit.

import { go, to } from "../lib/address.js";
import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { state } from "../lib/state.js";
import { ask, toast } from "./dialog.js";
import { origin } from "./origin.js";
import { from, paged } from "./paged.js";
import { card, checkbox, empty, link, muted, notice } from "./parts.js";
import { following, region, slot } from "./region.js";
import { table } from "./table.js";
import { age } from "./time.js";
import { change, value } from "./values.js";

const MOST_LISTED = 5;

/** `load` gives a page of `changes`. */
export function changeList(load, options) {
  return paged({
    load: async (query, signal) => {
      const found = await load(query, signal);
      return { total: found.total, items: found.changes };
    },
    render: (changes) =>
      table("Changed settings", changes, {
        Setting: (it) => link(to.setting(it.component, it.setting, it.host), `${it.component}.${it.setting}`),
        Host: (it) => (it.host ? link(to.host(it.host), it.host) : muted("the site")),
        Change: change,
      }),
    none: empty("configuration", "No setting changes"),
    search: "hosts and settings",
    live: false,
    ...options,
  });
}

function reach({ total, hosts }) {
  if (!total) return "It changes no setting.";
  return `It changes ${counted(total, "setting")}${hosts ? ` and reaches ${counted(hosts, "host")}` : ""}.`;
}

function hiding(hides) {
  const rows = hides.slice(0, MOST_LISTED).map((entry) => h("li", value(entry.value), " ", origin(entry)));
  const more = hides.length > MOST_LISTED && h("li", `and ${counted(hides.length - MOST_LISTED, "other")}`);
  return notice("warn", `It hides ${counted(hides.length, "value")} of labels or hosts`, h("ul", rows, more));
}

/** What was committed after `revision`, which is why an edit made on it was refused. */
function meanwhile(revision, again) {
  const retry = h("button.small", { type: "button", onclick: again }, "Review it again");
  const explanation = h("p", `Your edit was made on revision ${revision}, and nothing of it was committed.`);
  const since = (newest) => [
    region(
      (signal) => get("/revisions", { limit: Math.min(newest - revision, MOST_LISTED) || 1 }, signal),
      ({ items }) => items.map(author),
      { live: false },
    ),
    card(
      "What changed meanwhile",
      changeList(from("/diff", { from: revision, to: newest }), { prefix: null, limit: 8 }),
    ),
  ];
  return [
    h("div", { role: "alert" }, notice("warn", "The site has changed meanwhile", explanation, retry)),
    following(({ revision: newest }) => newest, since, "div.stack.tight"),
  ];
}

function author(it) {
  return h(
    "p",
    link(to.revision(it.revision), `Revision ${it.revision}`),
    ` by ${it.author}, `,
    age(it.time),
    it.message && `: ${it.message}`,
  );
}

/**
 * Rehearse a write, show all that it reaches, and commit it only if the site is still at `revision`.
 * `body` may be a function, which makes it for that revision.
 */
export function review({ title, path, body = {}, revision, confirm = "Commit", about }) {
  async function write(more, query, signal) {
    const made = typeof body === "function" ? await body(revision) : body;
    return post(path, { ...made, if_revision: revision, ...more }, query, signal);
  }

  const summary = slot("div.stack.tight");
  const hold = checkbox("Hold it until I have applied its plan", { checked: true });
  const rehearsal = Promise.withResolvers();

  async function rehearse(query, signal) {
    const found = await write({ dry_run: true }, query, signal).catch((error) => {
      if (!signal.aborted) rehearsal.reject(error);
      throw error;
    });
    if (!query.q)
      summary.show([reach(found), found.hides], ([text, hides]) => [h("p", h("strong", text)), hides && hiding(hides)]);
    rehearsal.resolve(true);
    return found;
  }

  async function act() {
    const held = hold.control.checked;
    const made = await write({ hold: held }, { limit: 1 });
    if (made.revision === revision) return toast("good", "That is how it stood already. Nothing was committed.");
    toast("good", `Committed as revision ${made.revision}.`);
    go(held ? "#/plan" : to.revision(made.revision));
  }

  function explain(error, close) {
    const again = () => {
      close();
      review({ title, path, body, revision: state.revision, confirm, about });
    };
    return error.kind === "Stale" ? meanwhile(revision, again) : null;
  }

  const content = [
    about && h("p.muted", about),
    summary,
    card(null, changeList(rehearse, { prefix: null, limit: 8 })),
    hold,
  ];
  ask({ title, body: content, confirm, act, explain, ready: rehearsal.promise, wide: true });
}
