// The orders that the server may offer for a host and for its disks.

import { path } from "../lib/address.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { mayOperate } from "../lib/state.js";
import { ask } from "./dialog.js";
import { order, orderButton } from "./orders.js";
import { field, select } from "./parts.js";

/** What a drive group says of where it applies, and not of how its OSDs are made. */
const PLACING = ["spec", "service_id", "service_name", "placement", "host_pattern", "data_directories", "unmanaged"];

const HOST_ORDERS = {
  exit: (name) => [
    "End maintenance",
    {
      title: `end maintenance of ${name}`,
      about: "Its daemons are started again.",
      operation: "exit_host_maintenance",
    },
  ],
  enter: (name) => [
    "Begin maintenance",
    {
      title: `begin maintenance of ${name}`,
      about: "Its daemons are stopped, and Ceph waits for them. This is refused if data would become unavailable.",
      operation: "enter_host_maintenance",
      force: {
        about: "Its daemons are stopped although data, or the whole cluster, may be unavailable until they run again.",
        typed: name,
      },
    },
  ],
  undrain: (name) => [
    "Stop draining",
    {
      title: `stop draining ${name}`,
      about: "Its OSDs that are left stay, and daemons may be placed on it again.",
      operation: "stop_drain_host",
    },
  ],
  drain: (name) => [
    "Drain",
    {
      title: `drain ${name}`,
      about: "All of Ceph's daemons leave it. Its OSDs are removed once their data has moved.",
      operation: "drain_host",
      options: { zap_osd_devices: "Erase its OSDs' disks afterwards" },
      force: {
        about: "Its OSDs go at once, without waiting for their data to move. Data that only they hold is lost.",
      },
      danger: true,
      typed: name,
    },
  ],
  remove: (name) => [
    "Remove",
    {
      title: `remove ${name}`,
      about: "It leaves the site, and so the placement of every component. Its disks stay as they are.",
      operation: "remove_host",
      given: { host: name },
      danger: true,
      typed: name,
    },
  ],
  "give up": (name) => [
    "Give up",
    {
      title: `give up ${name}`,
      about:
        "It leaves the site without being contacted, and the cluster forgets its daemons. Its OSDs' data is made again from the other copies. Wipe it before it ever comes back.",
      operation: "remove_host",
      given: { host: name, force: true, offline: true },
      danger: true,
      typed: name,
    },
  ],
};

export function hostButtons({ name, offers }) {
  return offers.map((offer) => {
    const [label, asked] = HOST_ORDERS[offer](name);
    return orderButton(label, { given: { hostname: name }, ...asked });
  });
}

/** A request for one OSD with a waiting id, on one disk, that is otherwise as the drive group `model` says. */
async function replacementGroup(host, disk, osd, model) {
  const { document } = model ? await get(path`/drive-groups/${model}`) : { document: {} };
  const making = Object.entries({ ...document, ...document.spec }).filter(([key]) => !PLACING.includes(key));
  return {
    ...Object.fromEntries(making),
    placement: { hosts: [host.name] },
    data_devices: { paths: [disk.path] },
    osd_id_claims: { [host.name]: [osd] },
  };
}

function reuseButton(host, disk) {
  const vacant = host.replacements.find((it) => it.vacant);
  if (!vacant || !mayOperate()) return null;
  const title = `make osd.${vacant.osd} on ${host.name}:${disk.path}`;
  function onclick() {
    const model = select([...host.drive_groups.map((name) => [name, name]), ["", "None: no encryption, no DB disk"]]);
    const act = async () =>
      order("create_osds", { drive_group: await replacementGroup(host, disk, vacant.osd, model.value) }, title);
    const about = h("p", `The blank disk ${disk.identity} becomes an OSD with the id that waits here.`);
    const choice = field("Made as in the drive group", model, "Its encryption, its DB disks and its options are used.");
    ask({ title: `Make osd.${vacant.osd} on ${disk.path}?`, body: [about, choice], confirm: "Make it", act });
  }
  const label = `Use for osd.${vacant.osd}`;
  return h("button.small", { type: "button", "aria-label": `${label}: ${disk.path}`, onclick }, label);
}

export function diskButtons(host, disk) {
  const place = `${host.name}:${disk.path}`;
  // The path may have come to mean another disk since this one was drawn, in which case the server refuses.
  const given = { host: host.name, path: disk.path, identity: disk.identity };
  const buttons = {
    release: () =>
      orderButton("Release", {
        title: `release ${place}`,
        about: "Drive groups may then take it.",
        operation: "release_device",
        given,
      }),
    erase: () =>
      orderButton("Erase", {
        title: `erase ${place}`,
        about: `All that ${disk.identity} holds is lost. It is refused for a disk that is in use, and no drive group takes the disk until it is released.`,
        operation: "zap_device",
        given,
        danger: true,
        typed: place,
      }),
    reuse: () => reuseButton(host, disk),
  };
  return (disk.offers ?? []).map((offer) => buttons[offer]());
}
