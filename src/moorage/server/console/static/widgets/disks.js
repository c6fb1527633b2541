// Disks, drawn by their size and use.

import { h } from "../lib/dom.js";
import { counted, number, size } from "../lib/format.js";

const USES = {
  osd: "OSD",
  shared: "DB or WAL",
  free: "free",
  held: "held",
  unusable: "unusable",
  data: "new OSD",
  aside: "new DB or WAL",
};

/** In a preview, a disk that would be taken has a `role`. */
function useOf(disk) {
  return disk.role ? (disk.role === "data" ? "data" : "aside") : disk.use;
}

function useWords(disk) {
  return disk.osds?.length ? disk.osds.map((id) => `osd.${id}`).join(", ") : USES[useOf(disk)];
}

export function capacity(disks) {
  return disks.reduce((sum, disk) => sum + disk.size, 0);
}

export function census(disks) {
  const groups = Map.groupBy(disks, useOf);
  const words = (use) =>
    ["osd", "data"].includes(use)
      ? counted(groups.get(use).length, `${USES[use]} disk`)
      : `${number(groups.get(use).length)} ${USES[use]}`;
  return Object.keys(USES)
    .filter((use) => groups.has(use))
    .map(words)
    .join(", ");
}

function block(disk, labelled) {
  const name = disk.path.split("/").at(-1);
  const title = [disk.path, size(disk.size), useWords(disk), disk.use === "unusable" && disk.reason]
    .filter(Boolean)
    .join(" · ");
  const properties = {
    title,
    "--size": disk.size / 1e9,
    "--used": disk.use === "shared" ? `${100 - (100 * disk.room) / disk.size}%` : null,
  };
  return h(
    `span.disk.use-${useOf(disk)}`,
    properties,
    labelled && h("span", { class: name.length > 4 && "long" }, name),
  );
}

/** `scale` is the capacity that fills the width, so that hosts can be compared. */
export function strip(disks, { scale = capacity(disks), labelled = false } = {}) {
  const properties = {
    role: "img",
    "aria-label": census(disks),
    "--fill": `${(100 * capacity(disks)) / scale}%`,
    class: labelled && "labelled",
  };
  return h(
    "div.strip",
    properties,
    disks.map((disk) => block(disk, labelled)),
  );
}

export function swatch(disk) {
  return h("span.legend", h(`span.disk.use-${useOf(disk)}`), useWords(disk));
}

export function legend(...uses) {
  return h(
    "div.row.legends.hint",
    uses.map((use) => swatch({ use })),
  );
}
