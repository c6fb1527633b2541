// What an apply would do, and its approval.

import { go, path, to } from "../lib/address.js";
import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, listing } from "../lib/format.js";
import { mayOperate, state } from "../lib/state.js";
import { action } from "../widgets/dialog.js";
import { freshness, onceSeen } from "../widgets/freshness.js";
import { icon } from "../widgets/icons.js";
import { from, paged } from "../widgets/paged.js";
import { card, empty, field, heading, link, notice, textInput } from "../widgets/parts.js";
import { report } from "../widgets/prose.js";
import { following, region, slot, trouble } from "../widgets/region.js";
import { byHost, remarks, stageCard } from "../widgets/steps.js";
import { age } from "../widgets/time.js";
import { isUnderWay } from "./runs.js";

const ORDER = ["failed", "destructive", "blocked", "ready", "deferred"];
const TITLES = { failed: "Failed, or could not be seen" };

function nothingToDo() {
  return card(null, empty("good", "Nothing to do", "The hosts are as the revision declares."));
}

function planning() {
  return card(null, empty("busy", "Planning", "Each host is being looked at. Nothing is changed."));
}

function grantField(name, grants, onchange) {
  const verdict = h("span", { role: "status" });
  function judge() {
    if (input.value === name) grants.add(name);
    else grants.delete(name);
    fill(
      verdict,
      grants.has(name) ? h("span.badge.tone-bad", icon("warn"), "Granted") : "Not granted, so it is left out.",
    );
    onchange();
  }
  const input = textInput({ value: grants.has(name) ? name : "", oninput: judge });
  judge();
  return field(["Type ", h("code", name), " to destroy it"], input, verdict);
}

/** `grants` gathers the names that have been typed. Without it, there is nothing to type in. */
function destructiveCard(source, { grants, onchange, live }) {
  const target = ({ name, steps, total }) =>
    h(
      "div.target",
      h(
        "div",
        byHost(steps),
        total > steps.length && h("div.hint", `And ${counted(total - steps.length, "more step")}.`),
      ),
      grants ? grantField(name, grants, onchange) : h("div.field", h("span", "Destroys ", h("code", name))),
    );
  const list = paged({
    load: from(`${source}/targets`),
    render: (targets) => targets.map(target),
    search: "targets",
    prefix: "targets.",
    limit: 10,
    live,
  });
  const element = card(
    [h("span.row", icon("warn"), "Destructive"), h("span", "Each is done only if its target is granted by name.")],
    list,
  );
  element.classList.add("grave");
  return element;
}

function stageCards(source, names, options) {
  const one = (name) =>
    name === "destructive"
      ? destructiveCard(source, options)
      : stageCard(`${source}/steps`, name, { live: options.live, title: TITLES[name] });
  return names.length ? names.map(one) : nothingToDo();
}

function present(steps) {
  return ORDER.filter((name) => steps[name]);
}

/** A reader cannot ask for a plan, and sees the one that the server's last look gave. */
function lastSeenPlan() {
  const content = () => [
    following(({ status }) => ({ waiting: status.waiting, warnings: status.warnings }), remarks),
    following(
      ({ status }) => present(status.steps),
      (names) => stageCards("/status", names, { live: true }),
    ),
  ];
  return [heading("Plan", { about: "What an apply would do now.", actions: freshness() }), onceSeen(content)];
}

export function planPage() {
  if (!mayOperate() || !state.revision) return lastSeenPlan();
  const body = h("div", planning());
  post("/runs", { kind: "plan" }).then(
    (run) => body.isConnected && location.replace(path`#/plan/${run.id}`),
    (error) =>
      fill(
        body,
        trouble(
          error,
          "There is no plan",
          h("button.small", { type: "button", onclick: () => go("#/plan") }, "Try again"),
        ),
      ),
  );
  return [heading("Plan"), body];
}

function approval({ run, steps, hosts }, grants) {
  const words = h("div");
  const work = steps.ready + steps.deferred;
  const apply = action("button.primary", "Apply this plan", async () => {
    // The server refuses it if the site, or what the hosts need, is no longer what was shown here.
    const terms = { expect: run.summary.hash, if_revision: run.revision, allow_destroy: [...grants] };
    go(to.run((await post("/runs", { kind: "apply", ...terms })).id));
  });
  function update() {
    const destroys =
      steps.destructive > 0 &&
      (grants.size ? `It destroys ${listing([...grants])}.` : "Nothing is granted, so nothing is destroyed.");
    const total = work + steps.destructive + steps.blocked;
    const none = steps.failed ? "No step is known, but not all could be seen" : "No step is needed";
    fill(
      words,
      h("strong", total ? `${counted(total, "step")} on ${counted(hosts, "host")}` : none),
      h(
        "div.hint",
        destroys || (total ? "What is applied is this plan, and no later one." : "Applying it ends the hold."),
      ),
    );
    const stuck = !steps.ready && steps.blocked + steps.destructive > 0 && !grants.size;
    apply.disabled = stuck && !state.reconciler.held.length;
    apply.classList.toggle("danger", grants.size > 0);
  }
  update();
  return [h("div.card.approval", words, apply), update];
}

function outdated(run, { revision, overtaken }) {
  const again = mayOperate() && h("a.button.small", { href: "#/plan" }, "Plan again");
  const cause = revision
    ? [link(to.revision(revision), `Revision ${revision}`), " has been committed since."]
    : overtaken && [link(to.run(overtaken), "A run"), " has worked on the hosts since."];
  return cause && notice("warn", "This plan is out of date", h("p", cause), again);
}

function authors(run) {
  const draw = ({ author }) => [
    "Of ",
    link(to.revision(run.revision), `revision ${run.revision}`),
    author && ` by ${author}`,
    ` · planned by ${run.author}, `,
    age(run.began),
    " · ",
    h("code", run.summary.hash),
  ];
  // The revision may have been pruned.
  const load = (signal) => get(`/revisions/${run.revision}`, {}, signal).catch(() => ({}));
  return region(load, draw, { live: false, selector: "div.muted", quiet: true });
}

function plan(found) {
  const { run, steps } = found;
  const grants = new Set();
  const [bar, onchange] = approval(found, grants);
  const work = steps.ready + steps.deferred + steps.destructive > 0;
  const foot = slot("div.stack.sticky");
  let overtaken = found.overtaken;
  async function standing(signal) {
    const revision = state.revision > run.revision && state.revision;
    if (!revision) overtaken ??= (await get(path`/runs/${run.id}/stages`, {}, signal)).overtaken;
    // A held revision that needs no step still has to be approved.
    const open = mayOperate() && !revision && !overtaken && (work || state.reconciler.held.length > 0);
    foot.show(open, (shown) => shown && bar);
    return { revision, overtaken };
  }
  return [
    authors(run),
    region(standing, (news) => outdated(run, news), { selector: "div.stack", quiet: true }),
    remarks(found),
    stageCards(path`/runs/${run.id}/stages`, present(steps), { grants: mayOperate() && grants, onchange, live: false }),
    foot,
  ];
}

export function savedPlanPage(id) {
  const draw = (found) => {
    if (found === null) return planning();
    if (found.run.kind !== "plan")
      return card(null, empty("runs", "This run is no plan", null, h("a.button", { href: to.run(id) }, "See the run")));
    return found.run.state === "done"
      ? plan(found)
      : notice("bad", "There is no plan", report(found.run.error?.detail ?? "It was interrupted."));
  };
  let ended;
  async function load(signal) {
    const found = ended ?? (await get(path`/runs/${id}/stages`, {}, signal));
    return isUnderWay(found.run) ? null : (ended = found);
  }
  const again = mayOperate() && h("a.button", { href: "#/plan" }, icon("refresh"), "Plan again");
  return [heading("Plan", { actions: again }), region(load, draw, { selector: "div.stack" })];
}
