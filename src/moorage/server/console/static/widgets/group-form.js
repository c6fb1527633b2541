// A drive group as fields and as YAML. Whichever was edited last counts, and the other follows it.

import { h } from "../lib/dom.js";
import { checkbox, field, notice, select, textInput } from "./parts.js";

const MEDIA = [
  ["", "Any"],
  ["true", "Spinning"],
  ["false", "Solid state"],
];
const TRUTHS = { true: "true", 1: "true", false: "false", 0: "false" };

/** Each sort of field: its control, how it shows a value, and how it reads one. What is undefined is left out. */
const SORTS = {
  text: (hint) => [
    textInput({ placeholder: hint }),
    (input, value) => (input.value = value ?? ""),
    (input) => input.value.trim() || undefined,
  ],
  count: () => [
    h("input", { type: "number", min: 1 }),
    (input, value) => (input.value = value ?? ""),
    (input) => (input.value ? Number(input.value) : undefined),
  ],
  names: (hint) => [
    textInput({ placeholder: hint }),
    (input, value) =>
      (input.value = [value ?? []]
        .flat()
        .map((it) => it.hostname ?? it)
        .join(", ")),
    (input) => input.value.match(/[^\s,]+/g) ?? undefined,
  ],
  medium: () => [
    select(MEDIA),
    (input, value) => (input.value = TRUTHS[value] ?? ""),
    (input) => (input.value ? input.value === "true" : undefined),
  ],
};

/** In an older spec, what belongs under `spec` stands at the top. */
function keysIn(document, place) {
  const keys = place.split(".");
  return keys[0] === "spec" && (Object.hasOwn(document, keys[1]) || (!document.spec && document.data_devices))
    ? keys.slice(1)
    : keys;
}

function find(document, place) {
  return keysIn(document, place).reduce((within, key) => within?.[key], document);
}

function put(within, [key, ...rest], value) {
  if (rest.length) put((within[key] = within[key]?.constructor === Object ? within[key] : {}), rest, value);
  else within[key] = value;
  if (rest.length ? !Object.keys(within[key]).length : value === undefined) delete within[key];
}

/** `all` cannot stand beside a filter, and data disks need one or the other. */
function tidy(document) {
  for (const role of ["spec.data_devices", "spec.db_devices"]) {
    const filtered = Object.keys(find(document, role) ?? {}).some((key) => !["all", "limit"].includes(key));
    if (filtered) put(document, keysIn(document, `${role}.all`), undefined);
    else if (role === "spec.data_devices" && !find(document, "spec.data_directories"))
      put(document, keysIn(document, `${role}.all`), true);
  }
}

/**
 * It begins with a `document`, and perhaps a `text` that was typed since. `read` gives what to preview, and `settle`
 * takes the answer. It is false if the draft has been edited since. `onedit` is given what to begin with next time.
 */
export function groupForm({ document, text }, onedit) {
  let draft = text === undefined ? { document } : { text };
  const shows = [];
  const yaml = h("textarea", { rows: 12, spellcheck: "false", value: text, oninput: typed });

  /** The fields are locked until they have followed the YAML, since an edit of one would overwrite it. */
  function typed() {
    fields.disabled = true;
    edited({ text: yaml.value });
  }

  function backToFields() {
    [fields.disabled, locked.hidden] = [false, true];
    edited({ document });
  }

  function edited(next) {
    draft = next;
    onedit({ document, ...draft });
  }

  function bound(place, [input, show, read]) {
    shows.push(() => show(input, find(document, place)));
    input.addEventListener("input", () => {
      document = structuredClone(document);
      put(document, keysIn(document, place), read(input));
      tidy(document);
      edited({ document });
    });
    return input;
  }

  const one = (label, place, sort, hint) => field(label, bound(place, SORTS[sort](hint)));
  const section = (title, ...own) => h("fieldset", h("legend", title), h("div.fields", own));
  const filter = (role) => [
    one("Medium", `spec.${role}.rotational`, "medium"),
    one("Size", `spec.${role}.size`, "text", "such as 1T:4T"),
    one("Model", `spec.${role}.model`, "text"),
  ];
  const encrypted = checkbox("Encrypt the OSDs");
  bound("spec.encrypted", [
    encrypted.querySelector("input"),
    (input, value) => (input.checked = TRUTHS[value] === "true"),
    (input) => input.checked || undefined,
  ]);
  const fields = h(
    "fieldset.bare",
    { disabled: text !== undefined },
    one("Name", "service_id", "text", "such as fast"),
    section("Hosts", one("Label", "placement.label", "text"), one("Names", "placement.hosts", "names", "h1, h2")),
    section("Data disks", filter("data_devices"), one("Most on a host", "spec.data_devices.limit", "count")),
    section("DB disks, if any", filter("db_devices"), one("OSDs on each", "spec.db_slots", "count")),
    encrypted,
  );
  const discard = h("button.small", { type: "button", onclick: backToFields }, "Discard the YAML");
  const locked = notice("warn", null, h("p", "The fields are locked until the YAML is mended."), discard);
  locked.hidden = true;
  const element = h("div.padded.stack.tight", fields, locked, field("As YAML, with every key of cephadm's", yaml));
  shows.forEach((show) => show());

  function settle(previewed, found) {
    if (previewed !== draft) return false;
    if (draft.document) yaml.value = found.text;
    else if (found.document) {
      document = found.document;
      shows.forEach((show) => show());
    }
    locked.hidden = Boolean(found.document);
    fields.disabled = !found.document;
    return true;
  }

  return { element, read: () => draft, settle };
}
