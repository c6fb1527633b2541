// Runs, and the progress of one.

import { path, to } from "../lib/address.js";
import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalized, number, span } from "../lib/format.js";
import { mayOperate } from "../lib/state.js";
import { ask } from "../widgets/dialog.js";
import { from, paged } from "../widgets/paged.js";
import { badge, card, empty, facts, heading, line, link, meter, muted, notice } from "../widgets/parts.js";
import { prose, report } from "../widgets/prose.js";
import { region, slot } from "../widgets/region.js";
import { remarks, stageCard, STAGES } from "../widgets/steps.js";
import { table, whole } from "../widgets/table.js";
import { age } from "../widgets/time.js";

const KINDS = ["apply", "reconcile", "plan", "status", "destroy"];
const UNDER_WAY = { queued: "queued", running: "running", asking: "waiting for a yes" };
const OUTCOMES = { done: "good", unfinished: "warn" };
const TITLES = { ready: "To do", deferred: "Waiting", destructive: "Destructive, and not done" };

export function isUnderWay(run) {
  return run.state in UNDER_WAY;
}

/** A tone, and a word. */
function outcome(run) {
  if (isUnderWay(run)) return ["busy", UNDER_WAY[run.state]];
  const looked = run.outcome === "done" && ["plan", "status"].includes(run.kind);
  return [looked ? "plain" : (OUTCOMES[run.outcome] ?? "bad"), run.outcome];
}

function tally(run) {
  const names = ["changed", "failed", "blocked", "deferred"].filter((name) => run.summary?.[name] > 0);
  const counts = names.map((name) => `${number(run.summary[name])} ${name}`).join(", ");
  const words = [run.error?.detail.split("\n")[0] ?? counts, run.retries && `retry ${number(run.retries)}`];
  const text = words.filter(Boolean).join(" · ");
  return text && prose(text);
}

function runLink(run) {
  const title = `${capitalized(run.kind)}${run.revision ? ` of revision ${run.revision}` : ""}`;
  return link(run.kind === "plan" ? path`#/plan/${run.id}` : to.run(run.id), title);
}

export function runLine(run) {
  const [tone, word] = outcome(run);
  return line(tone, runLink(run), [run.author, " · ", tally(run) || word], age(run.began));
}

export function runsPage() {
  const render = (runs) =>
    table("Runs", runs, {
      Run: whole(runLink),
      State: whole((run) => badge(...outcome(run))),
      Result: (run) => tally(run) && muted(tally(run)),
      Author: (run) => run.author,
      Began: whole((run) => muted(age(run.began))),
    });
  const none = empty("runs", "Nothing has run yet", "Plans, applies and the reconciler's work will be listed here.");
  const filters = { kind: ["Kind", [["", "Every kind"], ...KINDS.map((kind) => [kind, capitalized(kind)])]] };
  return [heading("Runs"), card(null, paged({ load: from("/runs"), render, none, search: "runs", filters }))];
}

function stopButton(run) {
  const after = { apply: " The revision is held until you apply it.", reconcile: " The reconciler is paused." };
  const about = `The steps that have begun are finished, and no other begins.${after[run.kind] ?? ""}`;
  const act = () => post(path`/runs/${run.id}/answer`, { go: false });
  const onclick = () => ask({ title: "Stop this run?", body: h("p", about), confirm: "Stop it", danger: true, act });
  return mayOperate() && isUnderWay(run) && h("button.small.danger", { type: "button", onclick }, "Stop");
}

function progressCard({ run, steps }) {
  const left = steps.ready + steps.deferred + steps.blocked + steps.destructive;
  const total = left + steps.running + steps.changed + steps.failed;
  const [tone, word] = outcome(run);
  const again = mayOperate() && ["bad", "warn"].includes(tone) && h("a.button.small", { href: "#/plan" }, "Plan again");
  const words = total
    ? `${number(steps.changed)} of ${number(total)} done${steps.failed ? `, ${number(steps.failed)} failed` : ""}`
    : !isUnderWay(run) && !run.error && "There was nothing to do";
  return card(
    [capitalized(run.kind), h("div.row", h("span", { role: "status" }, badge(tone, word)), stopButton(run), again)],
    h(
      "div.padded.stack.tight.progress",
      total > 0 && meter({ good: steps.changed, bad: steps.failed, busy: steps.running, plain: left }),
      facts({
        Steps: words,
        Revision: run.revision && link(to.revision(run.revision), run.revision),
        Author: run.author,
        Retries: run.retries && `This is retry ${number(run.retries)} after a failure.`,
        Began: [
          age(run.began),
          run.ended && muted(` · took ${span((Date.parse(run.ended) - Date.parse(run.began)) / 1000)}`),
        ],
      }),
    ),
  );
}

export function runPage(id) {
  const stages = slot();
  const stage = (name) => stageCard(path`/runs/${id}/stages/steps`, name, { title: TITLES[name], about: false });
  async function load(signal) {
    const found = await get(path`/runs/${id}/stages`, {}, signal);
    stages.show(
      Object.keys(STAGES).filter((name) => found.steps[name]),
      (names) => names.map(stage),
    );
    return found;
  }
  const draw = (found) => [
    progressCard(found),
    found.run.error &&
      notice(
        "bad",
        found.run.error.type.endsWith("Stale")
          ? "The plan is no longer the one that was approved, so nothing was done"
          : "It could not go on",
        report(found.run.error.detail),
      ),
    remarks(found),
  ];
  return [
    heading(`Run ${id}`, { crumbs: [["Runs", "#/runs"]] }),
    region(load, draw, { selector: "div.stack" }),
    stages,
  ];
}
