// How the site stands: its health, what has drifted, what is running, and what is held up.

import { to } from "../lib/address.js";
import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalized, counted, number, size } from "../lib/format.js";
import { mayOperate, state } from "../lib/state.js";
import { action } from "../widgets/dialog.js";
import { freshness, onceSeen } from "../widgets/freshness.js";
import { icon } from "../widgets/icons.js";
import {
  badge,
  card,
  empty,
  facts,
  gauge,
  heading,
  line,
  link,
  muted,
  notice,
  placeLink,
  tile,
} from "../widgets/parts.js";
import { prose } from "../widgets/prose.js";
import { following, region } from "../widgets/region.js";
import { failuresCard, requestLine } from "../widgets/requests.js";
import { stepName } from "../widgets/steps.js";
import { age } from "../widgets/time.js";
import { runLine } from "./runs.js";

const FEW = 5;
const HEALTH = { HEALTH_OK: "good", HEALTH_WARN: "warn", absent: "plain" };
const RECONCILER = {
  idle: ["good", "Keeps the hosts at the newest revision."],
  running: ["busy", "Is bringing the hosts to the newest revision."],
  paused: ["warn", "Applies nothing until it is resumed."],
  held: ["warn", "Leaves the site alone until the held revision is applied or reverted."],
  failing: ["bad", "Cannot finish, and tries again."],
  absent: ["plain", "None is at work, so changes wait for an apply."],
};

function verdict({ hosts, silent_clouds: clouds, services, drifted, requested, failures, cluster, waiting, current }) {
  const health = cluster ? (HEALTH[cluster.health] ?? "bad") : "good";
  const unsound = services.total - services.sound;
  const causes = [
    hosts.unreachable > 0 && ["bad", "Trouble", `${counted(hosts.unreachable, "host")} cannot be reached`],
    clouds.length > 0 && ["bad", "Trouble", `No answer from cloud ${clouds.join(", ")}`],
    health === "bad" && ["bad", "Trouble", `Ceph reports ${cluster.health}`],
    failures > 0 && ["bad", "Failing", counted(failures, "failure")],
    health === "warn" && ["warn", "Degraded", `Ceph reports ${cluster.health}`],
    drifted > requested && ["warn", "Drifted", `${counted(drifted, "step")} to do`],
    requested > 0 && ["info", "Changing", `${counted(requested, "step")} to do on request`],
    unsound > 0 && ["warn", "Degraded", `${counted(unsound, "service")} not as wanted`],
    waiting.length > 0 && ["info", "Settling", "Waiting for something to settle"],
    !current && ["info", "Checking", "The last look at the hosts is out of date"],
  ];
  const [tone, title, why] = causes.find(Boolean) ?? ["good", "Healthy", "All is as declared"];
  return tile("Health", title, why, { tone });
}

function tiles([status, revision]) {
  const { hosts, services, steps } = status;
  const { failed_steps: failed } = status;
  const held = steps.blocked + steps.destructive;
  const hindered = [failed && `${number(failed)} failed`, held && `${number(held)} blocked`].filter(Boolean).join(", ");
  return [
    verdict(status),
    tile(
      "Hosts",
      number(hosts.total),
      hosts.unreachable ? `${number(hosts.unreachable)} unreachable` : "None has failed to answer",
      { href: "#/hosts" },
    ),
    tile("Services", `${number(services.sound)} of ${number(services.total)}`, "run as wanted", { href: "#/services" }),
    tile("Steps to do", number(status.drifted + failed), hindered || "None is blocked", { href: "#/plan" }),
    tile("Revision", number(revision), "is the newest", { href: to.revision(revision) }),
  ];
}

function clusterCard(cluster) {
  if (!cluster) return null;
  const health = badge(HEALTH[cluster.health] ?? "bad", cluster.health);
  const head = ["Ceph", h("div.row", health, link(to.page("ceph"), "Details"))];
  if (!cluster.osds)
    return card(head, empty("services", "The cluster does not answer", cluster.silence || "No monitor runs yet."));
  const { osds, monitors, checks, placement_groups: groups, upgrade } = cluster;
  const all = Object.values(groups).reduce((sum, count) => sum + count, 0);
  const clean = Object.entries(groups).reduce(
    (sum, [name, count]) => sum + (name.startsWith("active+clean") ? count : 0),
    0,
  );
  const figures = facts({
    Monitors: gauge(monitors.up, monitors.total, `${monitors.up} of ${monitors.total} in quorum`),
    OSDs: gauge(osds.up, osds.total, `${number(osds.up)} of ${number(osds.total)} up`),
    "Placement groups": gauge(clean, all, `${number(clean)} of ${number(all)} clean`),
    Capacity: `${cluster.bytes ? `${size(cluster.bytes)} raw` : "Unknown"}, in ${counted(cluster.pools, "pool")}`,
    Upgrade:
      upgrade &&
      link(
        "#/services",
        `to ${upgrade.target_version}: ${number(upgrade.done)} of ${counted(upgrade.total, "daemon")}`,
      ),
  });
  const warnings = Object.entries(checks).map(([code, message]) => line("warn", message, code));
  return card(head, h("div.padded", figures), warnings.length > 0 && h("ul.lines.ruled", warnings));
}

function stepLine(tone, step) {
  const reason = step.destroys ? `It destroys ${step.destroys}, and needs a grant.` : (step.reason ?? step.summary);
  return line(
    tone,
    [
      step.component ? `${capitalized(step.action)} ` : "Cannot see ",
      h("strong", stepName(step)),
      step.host && [step.component && " on ", placeLink(step.host)],
    ],
    reason && prose(reason),
  );
}

function more(total) {
  return total > FEW && h("li", link("#/plan", `And ${number(total - FEW)} more`));
}

function driftCard() {
  const draw = ({ items, total }) =>
    total
      ? h(
          "ul.lines",
          items.map((step) => stepLine("warn", step)),
          more(total),
        )
      : empty("good", "Nothing is ready to be done");
  return card(
    ["Ready to be done", link("#/plan", "See the plan")],
    region((signal) => get("/status/steps", { stage: "ready", limit: FEW }, signal), draw),
  );
}

function heldUpCard() {
  const tones = { failed: "bad", blocked: "bad", deferred: "plain" };
  const draw = ([{ items, total }, { waiting, warnings }]) => {
    const lines = [
      ...items.map((step) => stepLine(tones[step.state] ?? "bad", step)),
      ...waiting.map((text) => line("info", "Waiting", prose(text))),
      ...warnings.map((text) => line("warn", "Warning", prose(text))),
    ];
    return lines.length ? h("ul.lines", lines, more(total)) : empty("good", "Nothing is held up");
  };
  const load = async (signal) => [
    await get("/status/steps", { stage: "failed,blocked,destructive,deferred", limit: FEW }, signal),
    { waiting: state.status.waiting, warnings: state.status.warnings },
  ];
  return card("Held up", region(load, draw));
}

function reconcilerFacts(reconciler) {
  const [tone, words] = RECONCILER[reconciler.state];
  const { paused, checked, next, error, run, waiting } = reconciler;
  const toggle = action("button.small", paused ? [icon("play"), "Resume"] : [icon("pause"), "Pause"], () =>
    post(`/reconciler/${paused ? "resume" : "pause"}`),
  );
  return card(
    ["Reconciler", mayOperate() && (paused || reconciler.state !== "absent") && toggle],
    h(
      "div.padded",
      facts({
        State: [badge(tone, reconciler.state), " ", muted(words)],
        Paused: paused && [`by ${paused.by}, `, age(paused.time)],
        "Last look": checked && [age(checked), Date.parse(next) > Date.now() && !paused && [muted(" · the next "), muted(age(next))]],
        "Waits for": waiting.length > 0 && waiting.map((text) => h("div.value", prose(text))),
        Cause: error && h("span.value", prose(error), " ", run && link(to.run(run), "See the run")),
      }),
    ),
  );
}

function activityCard() {
  const load = (signal) =>
    Promise.all([
      get("/status/requests", { only: "pending", limit: FEW }, signal),
      get("/runs", { limit: FEW }, signal),
    ]);
  const draw = ([requests, runs]) =>
    requests.total + runs.total
      ? h("ul.lines", requests.items.map(requestLine), runs.items.map(runLine))
      : empty("runs", "Nothing has run yet", "Plans, applies and the reconciler's work will be listed here.");
  return card(["Running and recent", link("#/runs", "All runs")], region(load, draw));
}

function holdNotice(held) {
  if (!held.length) return null;
  const title = `Revision ${held.at(-1)} is held`;
  const review = h("a.button.small", { href: "#/plan" }, "Review the plan");
  return notice("warn", title, h("p", "It is committed, and waits for a person to apply it."), review);
}

export function overviewPage() {
  const content = () => [
    following(({ status, revision }) => [{ ...status, seen: null }, revision], tiles, "div.tiles"),
    failuresCard(),
    h(
      "div.columns.even",
      following(({ status }) => status.cluster, clusterCard),
      following(({ reconciler }) => reconciler, reconcilerFacts),
    ),
    h("div.columns.even", driftCard(), heldUpCard()),
    activityCard(),
  ];
  return [
    heading("Overview", { actions: freshness() }),
    following(({ reconciler }) => reconciler.held, holdNotice),
    onceSeen(content),
  ];
}
