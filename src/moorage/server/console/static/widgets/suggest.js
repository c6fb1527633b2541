// A text field that offers names, of which there may be too many for a list.

import { get } from "../lib/api.js";
import { fill, h, newId } from "../lib/dom.js";
import { afterTyping } from "./paged.js";
import { textInput } from "./parts.js";

/** `path` is a paged route whose items are names. Gives the field, and the list that must stand near it. */
export function suggesting(path, properties = {}) {
  const list = h("datalist", { id: newId() });
  const input = textInput({ ...properties, list: list.id });
  async function offer(q) {
    // Without suggestions, the field still works.
    const found = await get(path, { q, limit: 12 }).catch(() => ({ items: [] }));
    fill(
      list,
      found.items.map((value) => h("option", { value })),
    );
  }
  input.addEventListener("focus", () => offer(""), { once: true });
  input.addEventListener(
    "input",
    afterTyping(() => offer(input.value)),
  );
  return [input, list];
}
