// All hosts, each with its disks.

import { to } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { capitalized, size } from "../lib/format.js";
import { capacity, census, legend, strip } from "../widgets/disks.js";
import { freshness, onceSeen } from "../widgets/freshness.js";
import { from, paged } from "../widgets/paged.js";
import { badge, card, empty, heading, link, muted, tags } from "../widgets/parts.js";
import { table, whole } from "../widgets/table.js";
import { age } from "../widgets/time.js";

const STATES = {
  unreachable: ["bad", "unreachable"],
  failed: ["bad", "failing"],
  entering: ["busy", "entering maintenance"],
  maintenance: ["warn", "in maintenance"],
  leaving: ["busy", "leaving maintenance"],
  rebooting: ["busy", "rebooting"],
  draining: ["busy", "draining"],
  drained: ["plain", "drained"],
  removing: ["busy", "removing an OSD"],
  vacant: ["warn", "waits for a disk"],
  stopped: ["warn", "has a daemon stopped on request"],
  drifted: ["warn", "drifted"],
  sound: ["good", "as declared"],
  idle: ["plain", "runs nothing"],
};

export function hostBadges(host) {
  return h(
    "span.tags",
    host.states.map((state) => badge(...STATES[state])),
  );
}

function disks(host, scale) {
  if (!host.disks) return muted("Not looked at");
  if (!host.disks.length) return muted("None");
  const words = [`${size(capacity(host.disks))}: ${census(host.disks)} · `, age(host.disks_seen)];
  return [strip(host.disks, { scale }), h("div.hint", words)];
}

function hostTable(hosts) {
  const scale = Math.max(...hosts.map((host) => capacity(host.disks ?? [])));
  const drawn = hosts.some((host) => host.disks);
  return [
    table("Hosts", hosts, {
      Host: (host) => [link(to.host(host.name), host.name), h("div.hint", host.address)],
      State: hostBadges,
      Labels: (host) => tags(host.labels),
      Disks: drawn && { cell: (host) => disks(host, scale), style: "drawn" },
    }),
    drawn && h("div.pager", legend("osd", "shared", "free", "held", "unusable")),
  ];
}

export function hostsPage() {
  const choices = [
    ["", "Every host"],
    ["disks", "With disks seen"],
    ...Object.entries(STATES).map(([name, [, words]]) => [name, capitalized(words)]),
  ];
  const list = () =>
    paged({
      load: from("/status/hosts"),
      render: hostTable,
      none: empty("hosts", "There are no hosts", "Declare them under 'hosts' in the site's files, and commit those."),
      search: "names, addresses and labels",
      filters: { only: ["Which hosts", choices] },
    });
  return [heading("Hosts", { actions: freshness() }), onceSeen(() => card(null, list()))];
}
