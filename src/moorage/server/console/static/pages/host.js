// One host: its disks, what runs on it, and its views.

import { path, to } from "../lib/address.js";
import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalized, counted, size } from "../lib/format.js";
import { action } from "../widgets/dialog.js";
import { capacity, strip, swatch } from "../widgets/disks.js";
import { freshness, onceSeen } from "../widgets/freshness.js";
import { icon } from "../widgets/icons.js";
import { orderButton } from "../widgets/orders.js";
import { card, empty, facts, heading, link, muted, notice, tags } from "../widgets/parts.js";
import { region } from "../widgets/region.js";
import { table, whole } from "../widgets/table.js";
import { age } from "../widgets/time.js";
import { unitList } from "../widgets/units.js";
import { hostBadge } from "./hosts.js";

const DRAINED = "_no_schedule";
const MEDIA = { hdd: "HDD", ssd: "SSD", nvme: "NVMe" };

function hostActions({ name, state, labels, in_cluster: member }) {
  const button = (label, title, operation, about, more) =>
    orderButton(label, { title, operation, about, given: { hostname: name }, ...more });
  const resting = state === "maintenance";
  const drained = labels.includes(DRAINED);
  return h(
    "div.row",
    resting &&
      button(
        "End maintenance",
        `end the maintenance of ${name}`,
        "exit_host_maintenance",
        "Its daemons are started again.",
      ),
    member &&
      !resting &&
      button(
        "Begin maintenance",
        `begin the maintenance of ${name}`,
        "enter_host_maintenance",
        "Its daemons are stopped, and Ceph waits for them. This is refused if data would become unavailable.",
      ),
    drained &&
      button(
        "Stop draining",
        `stop draining ${name}`,
        "stop_drain_host",
        "Its OSDs that are left stay, and daemons may be placed on it again.",
      ),
    member &&
      !drained &&
      button(
        "Drain",
        `drain ${name}`,
        "drain_host",
        "All of Ceph's daemons leave it. Its OSDs are removed once their data has moved.",
        { danger: true, typed: name, options: { zap_osd_devices: "Erase its OSDs' disks afterwards" } },
      ),
  );
}

function pairs(mapping) {
  return tags(Object.entries(mapping).map(([key, value]) => `${key}: ${value}`));
}

function summary(host) {
  const components = host.components.map((name) => link(to.component(name, host.name), name));
  return card(
    ["Host", hostActions(host)],
    h(
      "div.padded",
      facts({
        State: hostBadge(host),
        Address: h("code", host.address),
        Networks: pairs(host.addresses),
        Labels: tags(host.labels),
        Location: pairs(host.location),
        Components: components.length > 0 && h("span.row", components),
      }),
    ),
  );
}

function diskActions(host, disk) {
  const place = `${host.name}:${disk.path}`;
  // The path may have come to mean another disk since this one was drawn, in which case the server refuses.
  const given = { host: host.name, path: disk.path, identity: disk.identity };
  const release = {
    title: `release ${place}`,
    about: "Drive groups may then take it.",
    operation: "release_device",
    given,
  };
  const about = `All that ${disk.identity} holds is lost. It is refused for a disk that is in use, and no drive group takes the disk until it is released.`;
  const erase = { title: `erase ${place}`, about, operation: "zap_device", given, danger: true, typed: place };
  return (
    host.in_cluster && [
      disk.use === "held" && orderButton("Release", release),
      disk.use === "unusable" && orderButton("Erase", erase),
    ]
  );
}

function remark(disk) {
  if (disk.use === "osd") return disk.encrypted && muted("Encrypted");
  return disk.reason && [capitalized(disk.reason), disk.use === "shared" && muted(` · ${size(disk.room)} free`)];
}

function diskTable(host) {
  const largest = Math.max(...host.disks.map((disk) => disk.size));
  return table("Disks", host.disks, {
    Disk: whole((disk) => h("code", { title: disk.identity }, disk.path)),
    Size: whole((disk) => h("div.gauge", strip([disk], { scale: largest }), size(disk.size))),
    Model: (disk) => [MEDIA[disk.type], " ", muted(disk.model)],
    Use: whole(swatch),
    Why: remark,
    Actions: (disk) => diskActions(host, disk),
  });
}

function disksCard(host) {
  const look = action("button.small", [icon("refresh"), "Look at its disks"], () =>
    post(path`/status/hosts/${host.name}/disks`),
  );
  const seen =
    host.disks &&
    h(
      "span.hint",
      `${counted(host.disks.length, "disk")}, ${size(capacity(host.disks))} · seen `,
      age(host.disks_seen),
    );
  const failure =
    host.disks_error && h("div.padded", notice("bad", "Its disks could not be seen", h("p", host.disks_error)));
  const body = host.disks?.length
    ? [h("div.padded", strip(host.disks, { labelled: true })), diskTable(host)]
    : !failure &&
      (host.disks
        ? empty("disks", "It has no disks")
        : empty("disks", "Its disks have not been looked at", "No drive group is placed on it."));
  return card(["Disks", h("div.row", seen, host.state !== "maintenance" && look)], failure, body);
}

export function hostPage(name) {
  const units = card("Daemons and tasks", unitList({ host: name }));
  const draw = (host) => [
    host.error && notice("bad", "It cannot be reached", h("p", host.error)),
    summary(host),
    disksCard(host),
  ];
  const content = () => [
    region((signal) => get(path`/status/hosts/${name}`, {}, signal), draw, { selector: "div.stack" }),
    units,
  ];
  return [heading(name, { crumbs: [["Hosts", "#/hosts"]], actions: freshness() }), onceSeen(content)];
}
