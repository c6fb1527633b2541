// One host: its disks, what runs on it, and its views.

import { path, to } from "../lib/address.js";
import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalized, counted, size } from "../lib/format.js";
import { mayOperate, state } from "../lib/state.js";
import { action } from "../widgets/dialog.js";
import { capacity, strip, swatch } from "../widgets/disks.js";
import { freshness, onceSeen } from "../widgets/freshness.js";
import { diskButtons, hostButtons } from "../widgets/host-orders.js";
import { icon } from "../widgets/icons.js";
import { badge, card, empty, facts, heading, line, link, muted, notice, tags } from "../widgets/parts.js";
import { prose, report } from "../widgets/prose.js";
import { region, slot } from "../widgets/region.js";
import { failuresCard, requestsCard } from "../widgets/requests.js";
import { table, whole } from "../widgets/table.js";
import { age } from "../widgets/time.js";
import { unitList } from "../widgets/units.js";
import { hostBadges } from "./hosts.js";

const MEDIA = { hdd: "HDD", ssd: "SSD", nvme: "NVMe" };
const ERASURES = { ordered: ["busy", "being erased"], failed: ["bad", "not erased"] };

function pairs(mapping) {
  return tags(Object.entries(mapping).map(([key, value]) => `${key}: ${value}`));
}

function summary(host) {
  const components = host.components.map((name) => link(to.component(name, host.name), name));
  return card(
    ["Host", h("div.row", hostButtons(host))],
    h(
      "div.padded",
      facts({
        State: hostBadges(host),
        Address: h("code", host.address),
        Networks: pairs(host.addresses),
        Labels: tags(host.labels),
        Location: pairs(host.location),
        Components: components.length > 0 && h("span.row", components),
      }),
    ),
  );
}

function replacement({ osd, vacant, disk, reason }) {
  const old = disk ? h("code", disk) : "its old disk";
  if (!vacant) {
    const why = reason ? `Its data is moving away: ${reason}.` : "It is being taken out of the cluster.";
    return line("busy", [h("strong", `osd.${osd}`), " is not ready. Leave ", old, " where it is."], why);
  }
  const next = "A drive group that matches the new disk takes it, with this id. Otherwise, choose a blank disk below.";
  return line("warn", [h("strong", `osd.${osd}`), " waits for a disk. Pull ", old, " and put the new one in."], next);
}

function replacementsCard({ replacements }) {
  // The reconciler would otherwise find it only at its next look. Waking it would also end a pause.
  const look = action("button.small", "Look for the new disk", async () => {
    if (!state.reconciler.paused) await post("/reconciler/resume");
    await post("/status");
  });
  const head = ["Disk replacement", mayOperate() && replacements.some((it) => it.vacant) && look];
  return replacements.length > 0 && card(head, h("ul.lines", replacements.map(replacement)));
}

function remark(disk) {
  if (disk.use === "osd") return disk.encrypted && muted("Encrypted");
  return [
    disk.erasure && [badge(...ERASURES[disk.erasure]), " "],
    disk.reason && prose(capitalized(disk.reason)),
    disk.use === "shared" && muted(` · ${size(disk.room)} free`),
  ];
}

function diskTable(host) {
  const largest = Math.max(...host.disks.map((disk) => disk.size));
  return table("Disks", host.disks, {
    Disk: (disk) => [h("code", disk.path), h("div.hint", disk.identity)],
    Size: whole((disk) => h("div.gauge", strip([disk], { scale: largest }), size(disk.size))),
    Model: (disk) => [MEDIA[disk.type], " ", muted(disk.model)],
    Use: whole(swatch),
    Why: remark,
    Actions: (disk) => diskButtons(host, disk),
  });
}

function absence({ error, states }) {
  if (error) return "It has not answered since this server started.";
  return states.includes("maintenance") ? "It is left alone in maintenance." : "No drive group is placed on it.";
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
    host.disks_error && h("div.padded", notice("bad", "Its disks could not be seen", report(host.disks_error)));
  const body = host.disks?.length
    ? [h("div.padded", strip(host.disks, { labelled: true })), diskTable(host)]
    : !failure &&
      (host.disks ? empty("disks", "It has no disks") : empty("disks", "Its disks are not known", absence(host)));
  return card(["Disks", h("div.row", seen, !host.states.includes("maintenance") && look)], failure, body);
}

function silenceNotice({ error, offers, in_cluster: member }) {
  const way = offers.includes("give up")
    ? "Bring it back, or give it up if it is dead for good."
    : member && "It can be given up only while Ceph answers, and hears from none of its daemons.";
  return error && notice("bad", "It cannot be reached", [report(error), way && h("p", way)]);
}

export function hostPage(name) {
  function content() {
    const disks = slot();
    const units = card("Daemons and tasks", unitList({ host: name }));
    async function load(signal) {
      const host = await get(path`/status/hosts/${name}`, {}, signal).catch((error) => {
        if (error.status !== 404) throw error;
        return { gone: error.message };
      });
      units.hidden = Boolean(host.gone);
      disks.show(host.gone ? null : host, (it) => it && disksCard(it));
      return host;
    }
    const draw = (host) =>
      host.gone
        ? card(null, empty("hosts", "It is not in the site", capitalized(host.gone)))
        : [silenceNotice(host), summary(host), replacementsCard(host)];
    const only = { host: name };
    return [failuresCard(only), region(load, draw, { selector: "div.stack" }), requestsCard(only), disks, units];
  }
  return [heading(name, { crumbs: [["Hosts", "#/hosts"]], actions: freshness() }), onceSeen(content)];
}
