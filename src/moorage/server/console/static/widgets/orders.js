// Orders to Ceph's orchestrator, and how far each has come.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalized } from "../lib/format.js";
import { mayOperate } from "../lib/state.js";
import { ask, toast } from "./dialog.js";
import { checkbox, line, meter } from "./parts.js";
import { age } from "./time.js";

export async function order(operation, given, title) {
  await post(`/orchestrator/${operation}`, given);
  toast("good", `Requested: ${title}.`);
}

/**
 * A button that asks, and then gives an order. A reader gets none. `options` are the operation's flags, each with
 * its words, and `typed` is a name that must be typed first.
 */
export function orderButton(label, { title, about, operation, given = {}, options = {}, danger, typed }) {
  function onclick() {
    const boxes = Object.entries(options).map(([name, words]) => [name, checkbox(words)]);
    const flags = () => Object.fromEntries(boxes.map(([name, box]) => [name, box.control.checked]));
    const act = () => order(operation, { ...given, ...flags() }, title);
    ask({
      title: `${capitalized(title)}?`,
      body: [h("p", about), boxes.map(([, box]) => box)],
      confirm: label,
      danger,
      typed,
      act,
    });
  }
  const properties = {
    type: "button",
    "aria-label": title.toLowerCase().startsWith(label.toLowerCase()) ? capitalized(title) : null,
    class: danger && "danger",
    onclick,
  };
  return mayOperate() && h("button.small", properties, label);
}

export function requestLine(request) {
  const { operation, result, author, time, effective, error, progress } = request;
  const subject = [result].flat().filter((it) => ["string", "number"].includes(typeof it));
  const title = [
    h("strong", capitalized(operation.replaceAll("_", " ").replace("osds", "OSDs"))),
    " ",
    subject.slice(0, 3).join(", "),
    subject.length > 3 && "…",
  ];
  const going = !effective && !error;
  const detail = [
    `${author} · `,
    error?.detail ?? progress.message,
    going && meter({ info: progress.fraction, plain: 1 - progress.fraction }),
  ];
  return line(error ? "bad" : effective ? "good" : "busy", title, detail, age(time));
}
