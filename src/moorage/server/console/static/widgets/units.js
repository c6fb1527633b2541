// Ceph's daemons and components' tasks, each on its host.

import { to } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { forced, orderButton } from "./orders.js";
import { from, paged } from "./paged.js";
import { badge, empty, link } from "./parts.js";
import { prose } from "./prose.js";
import { table, whole } from "./table.js";

const TONES = {
  running: "good",
  ok: "good",
  failed: "bad",
  down: "bad",
  missing: "bad",
  stopping: "busy",
  restarting: "busy",
  "being removed": "busy",
  "being replaced": "busy",
};
const ERASING = { zap: "Erase its disk afterwards" };
const WITHOUT_WAITING = "It goes at once, without waiting for its data to move. Any data that only it holds is lost.";

function daemonOrder(verb, name, about, risk) {
  const force = risk && { about: risk, typed: name };
  return {
    title: `${verb} ${name}`,
    about,
    operation: "daemon_action",
    given: { action: verb, daemon_name: name },
    force,
  };
}

export function osdRemoval(name, more) {
  return {
    title: `remove ${name}`,
    about: "Its data is moved to other OSDs first, and it goes only once Ceph says that nothing would be lost.",
    operation: "remove_osds",
    danger: true,
    typed: name,
    force: { about: WITHOUT_WAITING },
    ...more,
    given: { osd_ids: [name.split(".")[1]], ...more?.given },
  };
}

export function keepButton(name) {
  return orderButton("Keep it", {
    title: `stop removing ${name}`,
    about: "It gets its weight back, and its data returns.",
    operation: "stop_remove_osds",
    given: { osd_ids: [name.split(".")[1]] },
  });
}

/** A button for each order that the server may offer. */
const OFFERS = {
  start: ({ name }) => orderButton("Start", daemonOrder("start", name, "It is started, and kept running.")),
  restart: ({ name }) =>
    orderButton("Restart", daemonOrder("restart", name, "It is restarted once Ceph says that this is safe.")),
  stop: ({ name }) =>
    orderButton(
      "Stop",
      daemonOrder(
        "stop",
        name,
        "It stays stopped until it is started again. This is refused if data would become unavailable.",
        "It is stopped although data, or the whole cluster, may be unavailable until it runs again.",
      ),
    ),
  replace: ({ name, disk }) =>
    orderButton(
      "Replace",
      osdRemoval(name, {
        title: `replace ${name}`,
        about: `Its data is moved to other OSDs first. Its id then waits for a new disk${disk ? `, in place of ${disk}` : ""}. Its host's page says when to swap them.`,
        given: { replace: true },
        options: ERASING,
      }),
    ),
  remove: ({ name }) => orderButton("Remove", osdRemoval(name, { options: ERASING })),
  keep: ({ name }) => keepButton(name),
  "give up": ({ name }) => orderButton("Give up", { ...forced(osdRemoval(name)), title: `give up ${name}` }),
  forget: ({ name }) =>
    orderButton("Forget", {
      ...osdRemoval(name, { force: null, typed: null }),
      title: `forget ${name}`,
      about: "Its id no longer waits for a disk, and leaves the cluster's map.",
    }),
};

/** Those of one `host`, or of one `kind` and `service`. */
export function unitList(only, prefix = "") {
  return paged({
    load: from("/status/units", only),
    render: (units) =>
      table("Daemons and tasks", units, {
        Name: whole((it) => it.name),
        Host: !only.host && ((it) => link(to.host(it.host), it.host)),
        Service: !only.service && ((it) => it.service && link(to.service(it.kind, it.service), it.service)),
        State: whole((it) => badge(TONES[it.state] ?? "warn", it.state)),
        Version: whole((it) => it.version),
        Detail: units.some((it) => it.detail) && ((it) => it.detail && h("span.value.muted", prose(it.detail))),
        Actions: (it) => (it.offers ?? []).map((offer) => OFFERS[offer](it)),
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
