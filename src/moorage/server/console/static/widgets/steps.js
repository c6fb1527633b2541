// The steps of a plan or a run, by stage and host.

import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { icon } from "./icons.js";
import { from, paged } from "./paged.js";
import { card, notice, placeLink } from "./parts.js";
import { prose } from "./prose.js";
import { block, diff } from "./values.js";

/** In the order in which they are shown. */
export const STAGES = {
  failed: { tone: "bad", title: "Failed" },
  running: { tone: "busy", title: "Running" },
  destructive: { tone: "bad", title: "Destructive" },
  blocked: { tone: "warn", title: "Blocked", about: "These cannot be done until their cause is mended." },
  ready: { tone: "info", title: "First stage", about: "These are safe now." },
  deferred: {
    tone: "plain",
    title: "Later stages",
    about: "Each is planned again once what it waits for has happened.",
  },
  changed: { tone: "good", title: "Done" },
};
const ADDING = ["create", "install", "start"];
const REMOVING = ["remove", "stop", "delete", "destroy", "wipe"];
const MOST_UNFOLDED = 6;

export function stepName(step) {
  return step.component ? `${step.component}.${step.task}` : "";
}

function stepRow(step, unfolded = false) {
  const tone = step.destroys || REMOVING.includes(step.action) ? "bad" : ADDING.includes(step.action) ? "good" : "warn";
  // That it needs a grant is said by where it stands, in words that fit the console.
  const reason = step.code !== "needs-grant" && step.reason;
  return h(
    "li.step",
    h(`span.badge.verb.tone-${tone}`, step.action),
    h(
      "div",
      h("div", h("strong", stepName(step)), " ", step.summary && h("code.value.muted", step.summary)),
      reason &&
        h(
          `div.reason.tone-${STAGES[step.state]?.tone}`,
          icon(step.state === "deferred" ? "history" : "warn"),
          h("span.value", prose(reason)),
        ),
      step.output && block(step.output),
      step.diff && h("details", { open: unfolded }, h("summary", "Diff"), diff(step.diff)),
    ),
  );
}

export function byHost(steps) {
  const unfolded = steps.filter((step) => step.diff).length <= MOST_UNFOLDED;
  return [...Map.groupBy(steps, (step) => step.host)].map(([host, own]) =>
    h(
      "div.host-steps",
      h("h3", icon("hosts"), host ? placeLink(host) : "The site"),
      h(
        "ul",
        own.map((step) => stepRow(step, unfolded && step.state !== "changed")),
      ),
    ),
  );
}

/** `path` is the route of a plan's steps. The card's count is kept current by the list in it. */
export function stageCard(path, stage, { live = true, title = STAGES[stage].title, about = STAGES[stage].about } = {}) {
  const count = h(`span.badge.tone-${STAGES[stage].tone}`);
  const list = paged({
    load: from(path, { stage }),
    render: (steps, page) => {
      if (!page.narrowed) count.textContent = number(page.total);
      return byHost(steps);
    },
    search: "steps and hosts",
    prefix: `${stage}.`,
    live,
  });
  return card([h("span.row", title, count), about && h("span.hint", about)], list);
}

/** What a plan or a run says beside its steps. */
export function remarks({ waiting = [], warnings = [] }) {
  const list = (texts) =>
    h(
      "ul",
      texts.map((text) => h("li.value", prose(text))),
    );
  return [
    waiting.length > 0 && notice("info", "Waiting for", list(waiting)),
    warnings.length > 0 && notice("warn", "Warnings", list(warnings)),
  ];
}
