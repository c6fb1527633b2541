// Line drawings on a grid of 24. They only decorate: each stands beside words that say the same.

import { svg } from "../lib/dom.js";

const RING = "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0";
const SHAPES = {
  anchor: "M14.5 5a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0M12 7.5V21M8 11h8M4 14a8 7 0 0 0 16 0M4 14l-1.5 2M20 14l1.5 2",
  overview: "M4 4h7v9H4zM15 4h5v5h-5zM15 13h5v7h-5zM4 17h7v3H4z",
  hosts: "M3.5 4.5h17v6h-17zM3.5 13.5h17v6h-17zM7 7.5h.1M7 16.5h.1M13 7.5h4M13 16.5h4",
  disks:
    "M20 6c0 1.7-3.6 3-8 3S4 7.7 4 6s3.6-3 8-3 8 1.3 8 3v12c0 1.7-3.6 3-8 3s-8-1.3-8-3V6M20 12c0 1.7-3.6 3-8 3s-8-1.3-8-3",
  services: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  configuration: "M4 7h9M17 7h3M4 17h3M11 17h9M17 7a2 2 0 1 1-4 0 2 2 0 0 1 4 0M11 17a2 2 0 1 1-4 0 2 2 0 0 1 4 0",
  ceph: "M3 12h4l2.5-7 5 14 2.5-7h4",
  certificates: "M17 9a5 5 0 1 1-10 0 5 5 0 0 1 10 0M9 13.2L8 21l4-2.5 4 2.5-1-7.8",
  resources: "M7 18a4.5 4.5 0 0 1-.5-9 5.5 5.5 0 0 1 10.7 1A4 4 0 0 1 17 18z",
  reboot: "M12 3v9M7.3 6.5a8 8 0 1 0 9.4 0",
  history: `${RING}M12 7v5l3.5 2`,
  plan: "M10 6h10M10 12h10M10 18h10M3.5 6l1.3 1.3L7 5M3.5 12l1.3 1.3L7 11M5 18h.1",
  runs: `${RING}M10 8.5v7l5.5-3.5z`,
  good: `${RING}M8 12.3l2.8 2.8L16 9.5`,
  warn: "M12 4l9.5 16h-19zM12 10v4.5M12 17.3v.1",
  bad: `${RING}M9 9l6 6M15 9l-6 6`,
  info: `${RING}M12 11v5.5M12 7.8v.1`,
  plain: `${RING}M8.5 12h7`,
  busy: "M21 12a9 9 0 1 1-9-9",
  lock: "M5.5 11h13v9h-13zM8.5 11V7.5a3.5 3.5 0 0 1 7 0V11",
  search: "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0M15.3 15.3L20 20",
  refresh: "M20 12a8 8 0 1 1-2.6-5.9L20 8.5M20 4v4.5h-4.5",
  revert: "M8 5L4 9l4 4M4 9h10.5a5.5 5.5 0 0 1 0 11H9",
  plus: "M12 5v14M5 12h14",
  arrow: "M5 12h14M14 7l5 5-5 5",
  previous: "M14.5 6l-6 6 6 6",
  next: "M9.5 6l6 6-6 6",
  menu: "M4 7h16M4 12h16M4 17h16",
  theme: `${RING}M12 3v18M12 7.5h4.5M12 12h6M12 16.5h4.5`,
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  pause: "M9 6v12M15 6v12",
  play: "M8 5.5v13l10-6.5z",
};

export function icon(name, otherwise) {
  const drawing = svg("path", { d: SHAPES[name] ?? SHAPES[otherwise] });
  return svg(`svg.icon.icon-${name}`, { viewBox: "0 0 24 24", "aria-hidden": true }, drawing);
}
