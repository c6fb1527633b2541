// Tables, which on a narrow screen become a list of small cards.

import { h } from "../lib/dom.js";

/**
 * `columns` maps each title to a function of a row, or to `{cell, style}`. The first names the row.
 * A column that is false is left out, as is the one titled "Actions" if no row has any.
 */
export function table(caption, rows, columns) {
  const shown = Object.entries(columns)
    .filter(([, column]) => column)
    .map(([title, column]) => ({ title, style: column.style, cells: rows.map(column.cell ?? column) }))
    .filter(({ title, cells }) => title !== "Actions" || cells.flat().some(Boolean));
  const titles = shown.map(({ title }) =>
    h("th", { scope: "col" }, title === "Actions" ? h("span.unseen", title) : title),
  );
  const body = rows.map((_, row) =>
    h(
      "tr",
      shown.map((column, index) => cell(column, row, index === 0)),
    ),
  );
  return h("div.scroller", h("table", h("caption.unseen", caption), h("thead", h("tr", titles)), h("tbody", body)));
}

function cell({ title, style, cells }, row, first) {
  if (first) return h("th", { scope: "row", class: style }, cells[row]);
  if (title === "Actions") return h("td.actions", h("div.row", cells[row]));
  return h("td", { "data-title": title, class: style }, h("div", cells[row]));
}

/** A column whose cells are never broken across lines. */
export function whole(cell) {
  return { cell, style: "whole" };
}
