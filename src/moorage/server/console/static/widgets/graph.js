// Components, and the links between them.

import { to } from "../lib/address.js";
import { h, newId, svg } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { layOut, NODE } from "../lib/layout.js";

export function placeWords(component) {
  return component.hosts === null ? "the site" : counted(component.hosts, "host");
}

function edgeWords(edge) {
  const links = edge.settings.length
    ? `${edge.settings.map((name) => `${edge.to}.${name}`).join(", ")} from ${edge.from}`
    : "";
  return [links, edge.after && `${edge.to} is applied after ${edge.from}`].filter(Boolean).join("; ");
}

/** `chosen` is the name of one that stands out. */
export function graph({ items, edges }, chosen) {
  const layout = layOut(
    items.map((it) => it.name),
    edges,
  );
  const head = newId();
  const tip = {
    id: head,
    viewBox: "0 0 8 8",
    refX: 8,
    refY: 4,
    markerWidth: 8,
    markerHeight: 8,
    markerUnits: "userSpaceOnUse",
    orient: "auto",
  };
  const paths = layout.edges.map((edge) => {
    const properties = { d: edge.d, "marker-end": `url(#${head})`, class: !edge.linked && "order" };
    return svg("path.edge", properties, svg("title", edgeWords(edge)));
  });
  const light = (name) => () =>
    layout.edges.forEach((edge, index) => paths[index].classList.toggle("lit", [edge.from, edge.to].includes(name)));
  const boxes = items.map((it) => {
    const { x, y } = layout.corners.get(it.name);
    const properties = {
      href: to.component(it.name),
      title: it.name,
      class: it.name === chosen && "chosen",
      "--x": `${x}px`,
      "--y": `${y}px`,
    };
    const events = {
      onpointerenter: light(it.name),
      onfocus: light(it.name),
      onpointerleave: light(),
      onblur: light(),
    };
    return h(
      "a.node",
      { ...properties, ...events },
      h("strong", it.name),
      h("span.hint", `${placeWords(it)} · ${counted(it.settings, "setting")}`),
    );
  });
  const { width, height } = layout;
  const drawing = svg(
    "svg",
    { width, height, "aria-hidden": true },
    svg("marker", tip, svg("path", { d: "M0 0L8 4L0 8z" })),
    paths,
  );
  const sizes = { "--node-width": `${NODE.width}px`, "--node-height": `${NODE.height}px` };
  return h("div.graph", h("div", sizes, drawing, boxes));
}
