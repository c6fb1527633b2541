// A page that a kind of component gives as data.

import { path } from "../lib/address.js";
import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalized, size } from "../lib/format.js";
import { mayOperate, state } from "../lib/state.js";
import { ask } from "../widgets/dialog.js";
import { freshness, onceSeen } from "../widgets/freshness.js";
import { from, paged } from "../widgets/paged.js";
import { badge, card, empty, facts, heading, hostLinks, meter } from "../widgets/parts.js";
import { prose } from "../widgets/prose.js";
import { region, slot } from "../widgets/region.js";
import { failuresCard } from "../widgets/requests.js";
import { table } from "../widgets/table.js";
import { age } from "../widgets/time.js";
import { diff } from "../widgets/values.js";

function words({ text, tone, share }) {
  if (share !== undefined) return h("div.gauge", meter({ [tone]: share, plain: 1 - share }), text);
  return text && (tone ? badge(tone, text) : prose(text));
}

/** It is false if there is nothing to show. */
function cell(given) {
  const { bytes, time, hosts, total_hosts: total, detail, diff: lines } = given;
  const parts = [words(given), bytes !== undefined && size(bytes), time && age(time), total && hostLinks(hosts, total)];
  const shown = parts.filter(Boolean);
  const below = [detail && h("div.hint.value", prose(capitalized(detail))), lines && diff(lines)];
  return shown.length > 0 && [shown.map((part, index) => [index > 0 && ", ", part]), below];
}

function controlButton({ label, title, about, action }) {
  const act = () => post(`/${action}`);
  const onclick = () => ask({ title: `${capitalized(title)}?`, body: h("p", about), confirm: label, act });
  return mayOperate() && h("button.small", { type: "button", "aria-label": capitalized(title), onclick }, label);
}

function summaryCard(page) {
  if (page.missing) return card(null, empty("plain", capitalized(page.missing)));
  const entries = Object.entries(page.facts).map(([name, given]) => [name, cell(given)]);
  const head = ["Summary", h("div.row", (page.controls ?? []).map(controlButton))];
  return card(head, h("div.padded.stack.tight", h("p.muted", page.about), facts(Object.fromEntries(entries))));
}

function panelCard(page, { name, title, columns, empty: none }) {
  const column = (caption, index) => [caption, (row) => cell(row.cells[index])];
  const list = paged({
    load: from(path`/status/pages/${page}/${name}`),
    render: (rows) => table(title, rows, Object.fromEntries(columns.map(column))),
    none: empty("plain", none),
    search: "its rows",
    prefix: `${name}.`,
  });
  return card(title, list);
}

export function kindPage(name) {
  function content() {
    const panels = slot();
    async function load(signal) {
      const page = await get(path`/status/pages/${name}`, {}, signal).catch((error) => {
        if (error.status !== 404) throw error;
        return { missing: error.message, panels: [] };
      });
      panels.show(page.panels, (all) => all.map((panel) => panelCard(name, panel)));
      return page;
    }
    return [failuresCard({ page: name }), region(load, summaryCard), panels];
  }
  const title = state.status.pages.find((it) => it.name === name)?.title ?? capitalized(name);
  return [heading(title, { actions: freshness() }), onceSeen(content)];
}
