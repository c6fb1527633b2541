// Orders to Ceph's orchestrator.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalized } from "../lib/format.js";
import { mayOperate } from "../lib/state.js";
import { ask, toast } from "./dialog.js";
import { checkbox, notice } from "./parts.js";
import { region } from "./region.js";

export async function order(operation, given, title) {
  await post(`/orchestrator/${operation}`, given);
  toast("info", `Requested: ${title}.`);
}

/** An order as it is when forced. `force` has the words for what that risks, and the name to type. */
export function forced({ force, ...asked }) {
  const title = `${asked.title} by force`;
  return { ...asked, ...force, label: "Force it", title, given: { ...asked.given, force: true }, danger: true };
}

/** After a refusal, the forced order is offered only if a rehearsal shows that it would be taken. */
function offerOfForce(asked, close) {
  const rehearse = (signal) =>
    post(`/orchestrator/${asked.operation}`, asked.given, { dry_run: true }, signal).then(Boolean, () => false);
  function onclick() {
    close();
    askOrder(asked);
  }
  const button = h("button.small.danger", { type: "button", onclick }, asked.label);
  const draw = (possible) => possible && notice("warn", "It can be forced", h("p", asked.about), button);
  return region(rehearse, draw, { live: false, selector: "div.stack" });
}

/** `options` are the operation's flags, each with its words, and `typed` is a name that must be typed first. */
function askOrder(asked) {
  const { label, title, about, operation, given = {}, options = {}, danger, typed, force } = asked;
  const boxes = Object.entries(options).map(([name, words]) => [name, checkbox(words, { checked: given[name] })]);
  const chosen = () => ({ ...given, ...Object.fromEntries(boxes.map(([name, box]) => [name, box.control.checked])) });
  ask({
    title: `${capitalized(title)}?`,
    body: [h("p", about), boxes.map(([, box]) => box)],
    confirm: label,
    danger,
    typed,
    act: () => order(operation, chosen(), title),
    advise: (error, close) =>
      force && error.status === 422 && offerOfForce(forced({ ...asked, given: chosen() }), close),
  });
}

/** A button that asks, and then gives an order. A reader gets none. */
export function orderButton(label, asked) {
  const { title, danger } = asked;
  const named = title.toLowerCase().startsWith(label.toLowerCase()) ? capitalized(title) : `${label}: ${title}`;
  const onclick = () => askOrder({ ...asked, label });
  const properties = { type: "button", "aria-label": named, class: danger && "danger", onclick };
  return mayOperate() && h("button.small", properties, label);
}
