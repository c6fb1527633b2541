// Revisions, what each changed, and going back to one.

import { path, to } from "../lib/address.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalized } from "../lib/format.js";
import { mayOperate, state } from "../lib/state.js";
import { changeList, review } from "../widgets/changes.js";
import { declarationList } from "../widgets/declarations.js";
import { icon } from "../widgets/icons.js";
import { from, paged } from "../widgets/paged.js";
import { badge, card, empty, facts, heading, link, muted } from "../widgets/parts.js";
import { following, region } from "../widgets/region.js";
import { table, whole } from "../widgets/table.js";
import { age, dated } from "../widgets/time.js";

function marks(number) {
  const draw = ([newest, held]) => [newest && badge("info", "newest"), " ", held && badge("warn", "held")];
  return following(({ revision, reconciler }) => [revision === number, reconciler.held.includes(number)], draw, "span");
}

function revertButton({ revision: number, refusal }) {
  if (!mayOperate()) return null;
  if (refusal) return h("span.hint", { title: capitalized(refusal) }, "Only an admin may revert to it");
  const onclick = () =>
    review({
      title: `Revert to revision ${number}`,
      path: `/revisions/${number}/revert`,
      message: `revert to ${number}`,
      revision: state.revision,
      reverts: number,
      confirm: "Revert",
      about:
        "A new revision gets the files, owners' values and overrides of that one. Generated secrets stay as they are.",
    });
  const properties = { type: "button", "aria-label": `Revert to revision ${number}`, onclick };
  const draw = (past) => past && h("button.small", properties, icon("revert"), "Revert");
  return following(({ revision }) => revision !== number, draw, "span");
}

export function historyPage() {
  const render = (revisions) =>
    table("Revisions", revisions, {
      Revision: whole((it) => [link(to.revision(it.revision), `Revision ${it.revision}`), " ", marks(it.revision)]),
      Message: (it) => it.message || muted("None"),
      Author: (it) => it.author,
      When: whole((it) => muted(age(it.time))),
      Actions: revertButton,
    });
  const none = empty("history", "Nothing has been committed", [
    "Run ",
    h("code", "moorage commit"),
    " in the site's directory.",
  ]);
  return [
    heading("History"),
    card(null, paged({ load: from("/history"), render, none, search: "messages and authors" })),
  ];
}

function declarations(number) {
  const none = empty(
    "history",
    "No declaration changes",
    "This revision holds only what was generated, or learned from the hosts.",
  );
  return declarationList(from(`/revisions/${number}/declarations`), { none, prefix: "declarations." });
}

function revisionCards({ revision, message, author, time, previous, refusal }) {
  const about = facts({
    Message: [message || muted("None"), " ", marks(revision)],
    Author: author,
    When: [dated(time), " ", muted("(", age(time), ")")],
  });
  const pruned = empty("history", "The revision before it has been pruned", "There is nothing to compare it with.");
  return [
    card(["Revision", revertButton({ revision, refusal })], h("div.padded", about)),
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
