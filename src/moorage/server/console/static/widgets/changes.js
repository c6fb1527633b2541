// What a change reaches, and the review that comes before its commit.

import { go, to } from "../lib/address.js";
import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { state } from "../lib/state.js";
import { declarationList } from "./declarations.js";
import { ask, toast } from "./dialog.js";
import { origin } from "./origin.js";
import { from, paged } from "./paged.js";
import { card, checkbox, empty, link, muted, notice } from "./parts.js";
import { following, region, slot } from "./region.js";
import { table } from "./table.js";
import { age } from "./time.js";
import { change, value } from "./values.js";

const MOST_LISTED = 5;
/** The writes that were sent and got no answer, each as its revision and its message. */
const unanswered = new Set();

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

function reach({ total, hosts }, declarations, idle) {
  if (idle) return "It changes no setting, so there is nothing to commit.";
  const changed = [total && counted(total, "setting"), declarations && counted(declarations, "declaration")];
  const what = changed.filter(Boolean).join(" and ") || "no setting";
  return `It changes ${what}${hosts ? ` and reaches ${counted(hosts, "host")}` : ""}.`;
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

/** The revision that followed `revision`, if it is this person's own write, whose answer never came. */
async function ownRevision(revision, message) {
  if (!unanswered.has(`${revision} ${message}`)) return null;
  const next = await get(`/revisions/${revision + 1}`);
  const alike = `${next.message} `.startsWith(`${message} `);
  return alike && next.author === `${state.me.name} (${state.me.role})` ? next : null;
}

function heldNotice(held) {
  const words = "The reconciler applies nothing after it, this included, until a person has applied the plan.";
  return held && notice("warn", `Revision ${held} is held`, h("p", words));
}

/**
 * Rehearse a write, show all that it reaches, and commit it only if the site is still at `revision`.
 *
 * `body` may be a function, which makes it for that revision. `message` begins the message that the server gives the
 * new one. A write that `reverts` to a revision also shows its declarations. With `needsChange`, one that changes no
 * setting is not committed. `done` is called once it has been.
 */
export function review(asked) {
  const { title, path, body = {}, message, revision, reverts, needsChange, confirm = "Commit", about, done } = asked;
  async function write(more, query, signal) {
    const made = typeof body === "function" ? await body(revision) : body;
    return post(path, { ...made, if_revision: revision, ...more }, query, signal);
  }

  const summary = slot("div.stack.tight");
  const hold = checkbox("Hold it until I have applied its plan", { checked: true });
  const rehearsal = Promise.withResolvers();
  const declared = (query, signal) => get(`/revisions/${reverts}/declarations`, { ...query, from: revision }, signal);
  // A revert ends the holds that it undoes.
  const otherHold = ({ reconciler }) => reconciler.held.find((number) => !reverts || number <= reverts);

  function arrive(number, held, words) {
    done?.();
    const waits = !held && otherHold(state);
    if (waits) toast("warn", `${words} It is not applied while revision ${waits} is held.`);
    else toast("good", words);
    go(held || waits ? "#/plan" : to.revision(number));
  }

  /** Gives true if an error only means that the write has been made already. */
  async function recognised(error) {
    const own = error.kind === "Stale" && (await ownRevision(revision, message));
    if (own) arrive(own.revision, own.held, `Your first try went through, as revision ${own.revision}.`);
    return Boolean(own);
  }

  async function rehearse(query, signal) {
    const both = Promise.all([write({ dry_run: true }, query, signal), reverts && declared({ limit: 1 }, signal)]);
    const [found, declarations] = await both.catch(async (error) => {
      if (!signal.aborted && !(await recognised(error))) rehearsal.reject(error);
      throw error;
    });
    if (query.q) return found;
    const idle = needsChange && !found.total;
    summary.show([reach(found, declarations?.total, idle), found.hides], ([text, hides]) => [
      h("p", h("strong", text)),
      hides && hiding(hides),
    ]);
    hold.hidden = idle;
    rehearsal.resolve(!idle);
    return found;
  }

  async function act() {
    const held = hold.control.checked;
    try {
      const made = await write({ hold: held }, { limit: 1 });
      if (made.revision === revision) toast("good", "That is how it stood already. Nothing was committed.");
      else arrive(made.revision, held, `Committed as revision ${made.revision}.`);
    } catch (error) {
      if (error.outage) unanswered.add(`${revision} ${message}`);
      if (!(await recognised(error))) throw error;
    }
  }

  function explain(error, close) {
    const again = () => {
      close();
      review({ ...asked, revision: state.revision });
    };
    return error.kind === "Stale" ? meanwhile(revision, again) : null;
  }

  const none = empty("history", "No declaration changes");
  const content = [
    about && h("p.muted", about),
    summary,
    card(reverts && "Settings", changeList(rehearse, { prefix: null, limit: 8 })),
    reverts && card("Declarations", declarationList(declared, { prefix: null, limit: 5, none })),
    following(otherHold, heldNotice),
    hold,
  ];
  ask({ title, body: content, confirm, act, explain, ready: rehearsal.promise, wide: true });
}
