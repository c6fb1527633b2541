// Saying that a form holds a draft from before.

import { go } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { notice } from "./parts.js";

export function restoredNotice(draft) {
  function onclick() {
    draft.drop();
    go(location.hash);
  }
  const discard = h("button.small", { type: "button", onclick }, "Discard it");
  return notice("info", null, h("p", "This is the draft that you left unsaved."), discard);
}
