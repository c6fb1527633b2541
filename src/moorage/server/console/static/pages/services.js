// What is wanted against what runs, and the operations that take long.

import { path, to } from "../lib/address.js";
import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalized, counted, number } from "../lib/format.js";
import { mayOperate, state } from "../lib/state.js";
import { action, ask, toast } from "../widgets/dialog.js";
import { freshness, onceSeen } from "../widgets/freshness.js";
import { forced, order, orderButton } from "../widgets/orders.js";
import { from, paged } from "../widgets/paged.js";
import {
  badge,
  card,
  empty,
  facts,
  field,
  gauge,
  heading,
  link,
  meter,
  muted,
  notice,
  select,
  tags,
} from "../widgets/parts.js";
import { prose } from "../widgets/prose.js";
import { following, region } from "../widgets/region.js";
import { failuresCard, requestsCard } from "../widgets/requests.js";
import { table, whole } from "../widgets/table.js";
import { keepButton, osdRemoval, unitList } from "../widgets/units.js";

const VERBS = {
  start: "Its daemons that are stopped are started.",
  restart: "Its daemons are restarted in turn, each once Ceph says that this is safe.",
};

function versions(service) {
  const entries = Object.entries(service.versions);
  return tags(entries.map(([version, count]) => (entries.length > 1 ? `${version} × ${number(count)}` : version)));
}

function running({ kind, running: up, wanted, unseen }) {
  const words = `${number(up)} of ${counted(wanted, kind === "ceph" ? "daemon" : "host")}`;
  return gauge(up, wanted, unseen ? `${words}, ${number(unseen)} unknown` : words);
}

function serviceActions({ name, offers = [] }) {
  const [type, ...id] = name.split(".");
  return offers.map((verb) => {
    const given = { action: verb, service_type: type, service_name: id.join(".") || type };
    const asked = { title: `${verb} ${name}`, about: VERBS[verb], operation: "service_action", given };
    return orderButton(capitalized(verb), asked);
  });
}

/** A drive group is removed on its own page, and a cluster cannot do without the others. */
function removalButton({ kind, name }) {
  const about = "Its daemons are stopped and removed. The pools and file systems that it served stay.";
  const removable = kind === "ceph" && !["mon", "mgr", "osd"].includes(name.split(".")[0]);
  return (
    removable &&
    orderButton("Remove", {
      title: `remove ${name}`,
      about,
      operation: "remove_service",
      given: { service_name: name },
      danger: true,
      typed: name,
    })
  );
}

function serviceTable(services) {
  return table("Services", services, {
    Service: (it) => [link(to.service(it.kind, it.name), it.name), " ", it.unmanaged && tags(["unmanaged"])],
    Kind: (it) => muted(it.kind === "ceph" ? "Ceph" : "Component"),
    Running: whole(running),
    Hosts: (it) => number(it.hosts),
    Version: versions,
    Actions: serviceActions,
  });
}

async function chooseUpgrade() {
  const { result: offered } = await post("/orchestrator/upgrade_available");
  if (!offered.length) return toast("good", "The hosts are offered no newer Ceph. Add an apt source that has one.");
  const choice = select(offered.map((version) => [version, version]));
  const about =
    "Daemons are upgraded one at a time, each once Ceph says that it can be spared. There is no way back to an older release.";
  const act = () => order("upgrade_start", { upgrade_spec: choice.value }, `upgrade to ${choice.value}`);
  ask({ title: "Upgrade Ceph?", body: [h("p", about), field("Version", choice)], confirm: "Upgrade", act });
}

function upgradeOffer() {
  const pick = ({ status: { cluster } }) => [Boolean(cluster?.osds && !cluster.upgrade), cluster?.before_upgrade];
  function draw([possible, awaited]) {
    if (!possible) return null;
    if (awaited) return h("span.hint", `An upgrade has to wait for ${awaited}.`);
    return action("button.small", "Upgrade Ceph", chooseUpgrade);
  }
  return following(pick, draw, "div");
}

async function loadUpgrade(signal) {
  const upgrade = state.status.cluster?.upgrade;
  if (!upgrade) return null;
  const troubled = await get("/status/requests", { service: "upgrade", only: "troubled", limit: 1 }, signal);
  return { ...upgrade, failing: troubled.total > 0 };
}

function upgradeBadge({ is_paused: paused, failing }) {
  if (paused) return badge("warn", "paused");
  return failing ? badge("bad", "failing") : badge("busy", "under way");
}

function upgradeCard(upgrade) {
  if (!upgrade) return null;
  const { done, total, is_paused: paused, services_complete: complete } = upgrade;
  const button = (label, about, danger) =>
    orderButton(label, {
      title: `${label.toLowerCase()} the upgrade`,
      about,
      operation: `upgrade_${label.toLowerCase()}`,
      danger,
    });
  const buttons = [
    paused ? button("Resume", "It goes on where it was.") : button("Pause", "The step in hand is finished first."),
    button("Stop", "What has been upgraded stays so.", true),
  ];
  return card(
    [`Upgrade to ${upgrade.target_version}`, h("div.row", upgradeBadge(upgrade), buttons)],
    h(
      "div.padded.stack.tight.progress",
      meter({ info: done, plain: total - done }),
      facts({
        Upgraded: `${number(done)} of ${counted(total, "daemon")}`,
        Finished: tags(complete),
        Now: prose(capitalized(upgrade.message)),
      }),
    ),
  );
}

function removalsCard() {
  const hasten = ({ osd }) => orderButton("Force it", forced(osdRemoval(`osd.${osd}`)));
  const render = (removals) =>
    table("OSDs that are being removed", removals, {
      OSD: (it) => [`osd.${it.osd} `, tags(["replace", "zap", "force"].filter((flag) => it[flag]))],
      Host: (it) => link(to.host(it.host), it.host),
      State: whole((it) => badge(it.state === "unknown" ? "warn" : "busy", it.state)),
      Left: whole((it) => it.pgs !== null && counted(it.pgs, "placement group")),
      Why: (it) => it.reason && muted(capitalized(it.reason)),
      Actions: (it) => it.state === "draining" && [keepButton(`osd.${it.osd}`), !it.force && hasten(it)],
    });
  return card(
    "Removals",
    paged({ load: from("/status/removals"), render, search: "removals", prefix: "removals.", limit: 10 }),
  );
}

function pauseNotice(paused) {
  const resume = orderButton("Resume", {
    title: "resume the orchestrator",
    about: "All unfinished requests go on.",
    operation: "resume",
  });
  return paused && notice("warn", "The orchestrator is paused", h("p", "No step is taken on the cluster."), resume);
}

export function servicesPage() {
  const none = empty("services", "There are no services", "Give a component tasks, or declare a Ceph cluster.");
  const noRequests = empty("runs", "No request has been made", "Restarts, removals and upgrades will be listed here.");
  const content = () => [
    failuresCard(),
    following(({ status }) => status.cluster?.paused, pauseNotice),
    region(loadUpgrade, upgradeCard, { selector: "div.stack", quiet: true }),
    following(
      ({ status }) => status.cluster?.removals > 0,
      (any) => any && removalsCard(),
    ),
    card(
      ["Wanted and running", mayOperate() && upgradeOffer()],
      paged({ load: from("/status/services"), render: serviceTable, none, search: "services" }),
    ),
    following(
      ({ status }) => Boolean(status.cluster),
      (any) => any && requestsCard({}, noRequests),
    ),
  ];
  return [heading("Services", { actions: freshness() }), onceSeen(content)];
}

export function servicePage(kind, name) {
  const draw = (service) => {
    const declared =
      kind === "tasks"
        ? link(to.component(name), "Its settings")
        : service.drive_group && link(to.driveGroup(name), "Its drive group");
    const figures = facts({
      Running: running(service),
      Hosts: number(service.hosts),
      Version: versions(service),
      Declared: declared,
    });
    return card(
      [kind === "ceph" ? "Ceph service" : "Component", h("div.row", serviceActions(service), removalButton(service))],
      h("div.padded", figures),
    );
  };
  const content = () => [
    failuresCard({ service: name }),
    region((signal) => get(path`/status/services/${kind}/${name}`, {}, signal), draw),
    requestsCard({ service: name }),
    card(kind === "ceph" ? "Daemons, by host" : "Tasks, by host", unitList({ kind, service: name })),
  ];
  return [heading(name, { crumbs: [["Services", "#/services"]], actions: freshness() }), onceSeen(content)];
}
