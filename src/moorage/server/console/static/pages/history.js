// Revisions, what each changed, and going back to one.

import { path, to } from "../lib/address.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { mayOperate, state } from "../lib/state.js";
import { changeList, review } from "../widgets/changes.js";
import { icon } from "../widgets/icons.js";
import { origin } from "../widgets/origin.js";
import { from, paged } from "../widgets/paged.js";
import { badge, card, empty, facts, heading, link, muted } from "../widgets/parts.js";
import { following, region } from "../widgets/region.js";
import { table, whole } from "../widgets/table.js";
import { age, dated } from "../widgets/time.js";

const CHANGES = { added: "good", changed: "warn", removed: "bad" };
const KINDS = { template: "component", tasks: "tasks of", host_defaults: "defaults for each" };

function marks(number) {
  const draw = ([newest, held]) => [newest && badge("info", "newest"), " ", held && badge("warn", "held")];
  return following(({ revision, reconciler }) => [revision === number, reconciler.held.includes(number)], draw, "span");
}

function revertButton(number, selector) {
  const about =
    "A new revision gets the files, owners' values and overrides of that one. Generated secrets stay as they are.";
  const onclick = () =>
    review({
      title: `Revert to revision ${number}`,
      path: `/revisions/${number}/revert`,
      revision: state.revision,
      confirm: "Revert",
      about,
    });
  const button = () =>
    h(selector, { type: "button", "aria-label": `Revert to revision ${number}`, onclick }, icon("revert"), "Revert");
  return (
    mayOperate() &&
    following(
      ({ revision }) => revision !== number,
      (past) => past && button(),
      "span",
    )
  );
}

export function historyPage() {
  const render = (revisions) =>
    table("Revisions", revisions, {
      Revision: whole((it) => [link(to.revision(it.revision), `Revision ${it.revision}`), " ", marks(it.revision)]),
      Message: (it) => it.message || muted("None"),
      Author: (it) => it.author,
      When: whole((it) => muted(age(it.time))),
      Actions: (it) => revertButton(it.revision, "button.small"),
    });
  const none = empty("history", "Nothing has been committed", [
    "Run ",
    h("code", "moorage commit"),
    " in the site's directory.",
  ]);
  return [
    heading("History"),
    card(null, paged({ load: from("/revisions"), render, none, search: "messages and authors" })),
  ];
}

function declarations(number) {
  const render = (found) =>
    table("Changed declarations", found, {
      Declaration: (it) => [muted(KINDS[it.kind] ?? it.kind), " ", it.name],
      Change: (it) => h(`span.badge.tone-${CHANGES[it.change]}`, it.change),
      Where: origin,
    });
  const none = empty(
    "history",
    "No declaration changes",
    "This revision holds only what was generated, or learned from the hosts.",
  );
  return paged({
    load: from(`/revisions/${number}/declarations`),
    render,
    none,
    search: "declarations",
    prefix: "declarations.",
    limit: 10,
    live: false,
  });
}

function revisionCards({ revision, message, author, time, previous }) {
  const about = facts({
    Message: [message || muted("None"), " ", marks(revision)],
    Author: author,
    When: [dated(time), " ", muted("(", age(time), ")")],
  });
  const pruned = empty("history", "The revision before it has been pruned", "There is nothing to compare it with.");
  return [
    card(["Revision", revertButton(revision, "button.small")], h("div.padded", about)),
    previous === null
      ? card(null, pruned)
      : [
          card("Settings that changed", changeList(from("/diff", { from: previous, to: revision }))),
          card("Declarations that changed", declarations(revision)),
        ],
  ];
}

export function revisionPage(number) {
  const load = (signal) => get(path`/revisions/${number}`, {}, signal);
  return [
    heading(`Revision ${number}`, { crumbs: [["History", "#/history"]] }),
    region(load, revisionCards, { live: false, selector: "div.stack" }),
  ];
}
