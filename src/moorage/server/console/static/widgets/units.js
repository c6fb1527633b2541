// Ceph's daemons and components' tasks, each on its host.

import { to } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { orderButton } from "./orders.js";
import { from, paged } from "./paged.js";
import { badge, empty, link } from "./parts.js";
import { table, whole } from "./table.js";

const TONES = { running: "good", ok: "good", failed: "bad", unknown: "bad" };
const VERBS = {
  start: "It is started, and kept running.",
  restart: "It is restarted once Ceph says that this is safe.",
  stop: "It stays stopped until it is started again. This is refused if data would become unavailable.",
};

function unitTone(unit) {
  return TONES[unit.state] ?? "warn";
}

function daemonButton(label, name) {
  const verb = label.toLowerCase();
  const given = { action: verb, daemon_name: name };
  return orderButton(label, { title: `${verb} ${name}`, about: VERBS[verb], operation: "daemon_action", given });
}

function removalButton(name) {
  return orderButton("Remove", {
    title: `remove ${name}`,
    about: "Its data is moved to other OSDs first, and it goes only once Ceph says that nothing would be lost.",
    operation: "remove_osds",
    given: { osd_ids: [name.split(".")[1]] },
    options: { replace: "Keep its id for a new disk", zap: "Erase its disk afterwards" },
    danger: true,
    typed: name,
  });
}

function actions({ kind, name, state }) {
  if (kind !== "ceph" || ["absent", "unknown"].includes(state)) return null;
  const labels = state === "running" ? ["Restart", "Stop"] : ["Start"];
  return [...labels.map((label) => daemonButton(label, name)), name.startsWith("osd.") && removalButton(name)];
}

/** Those of one `host`, or of one `kind` and `service`. */
export function unitList(only, prefix = "") {
  return paged({
    load: from("/status/units", only),
    render: (units) =>
      table("Daemons and tasks", units, {
        Name: (it) => it.name,
        Host: !only.host && ((it) => link(to.host(it.host), it.host)),
        Service: !only.service && ((it) => link(to.service(it.kind, it.service), it.service)),
        State: whole((it) => badge(unitTone(it), it.state)),
        Version: whole((it) => it.version),
        Detail: units.some((it) => it.detail) && ((it) => it.detail && h("span.value.muted", it.detail)),
        Actions: actions,
      }),
    none: empty("services", "Nothing runs here", "No daemon or task is placed here."),
    search: "daemons and tasks",
    filters: only.host
      ? {}
      : {
          unsound: [
            "State",
            [
              ["", "Every state"],
              ["true", "Not as wanted"],
            ],
          ],
        },
    prefix,
  });
}
