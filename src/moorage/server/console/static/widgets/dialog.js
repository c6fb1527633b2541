// Asking before acting, and saying how it went.

import { fill, h, newId } from "../lib/dom.js";
import { hurry } from "../lib/state.js";
import { icon } from "./icons.js";
import { field, notice, textInput } from "./parts.js";
import { prose } from "./prose.js";
import { trouble } from "./region.js";

const TOAST = { good: 6000, info: 6000, warn: 15000, bad: 15000 };

export const toasts = h("div.toasts", { role: "status" });

export function toast(tone, text) {
  const element = notice(tone, null, h("p", prose(text)));
  toasts.append(element);
  setTimeout(() => element.remove(), TOAST[tone]);
}

/** Keep a button from being pressed twice while its work goes on. */
async function working(button, work) {
  if (button.ariaDisabled === "true") return;
  const spinner = icon("busy");
  button.ariaDisabled = "true";
  button.prepend(spinner);
  try {
    await work();
  } finally {
    spinner.remove();
    button.ariaDisabled = null;
    hurry();
  }
}

/** A button that acts at once. A refusal is told in passing. */
export function action(selector, content, work) {
  const onclick = () => working(button, work).catch((error) => toast("bad", error.message));
  const button = h(selector, { type: "button", onclick }, content);
  return button;
}

/**
 * A dialog that stays until `act` has succeeded, and shows why if it has not. With `typed`, that name must be typed
 * first, and with `ready`, that promise must hold. `explain` may draw a refusal in its own way, and `advise` may add
 * to the usual one.
 */
export function ask({ title, body, confirm, act, danger, wide, typed, ready, explain = () => null, advise }) {
  const id = newId();
  const refusal = h("div.stack");
  const proof = typed && textInput({ oninput: () => (yes.disabled = proof.value !== typed) });
  const yes = h("button.primary", { class: danger && "danger", disabled: Boolean(typed || ready) }, confirm);
  const no = h("button", { type: "button", autofocus: !typed, onclick: () => dialog.close() }, "Cancel");
  const close = () => dialog.close();

  function refuse(error) {
    if (!dialog.open) return toast("bad", error.message);
    const own = explain(error, close);
    if (own) yes.disabled = content.hidden = true;
    fill(refusal, own ?? trouble(error, error.outage ? "No answer" : "Refused"), advise?.(error, close));
  }

  function onsubmit(event) {
    event.preventDefault();
    fill(refusal);
    working(yes, () => act().then(() => dialog.close(), refuse));
  }

  const content = h("div.stack.tight", body, proof && field(["Type ", h("code", typed), " to confirm"], proof));
  const form = h("form.stack", { onsubmit }, h("h2", { id }, title), content, refusal, h("div.row.end", no, yes));
  const dialog = h("dialog", { class: wide && "wide", "aria-labelledby": id, onclose: () => dialog.remove() }, form);
  ready?.then(
    (sound) => (yes.disabled = !sound),
    (error) => {
      content.hidden = true;
      refuse(error);
    },
  );
  document.body.append(dialog);
  dialog.showModal();
}
