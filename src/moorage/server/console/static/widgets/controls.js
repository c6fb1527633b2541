// The form for a setting, made from its schema.
//
// A control is `{element, read}`. It reads as text, which the server takes as it would from the command line, so that
// no digit is lost on the way.

import { h } from "../lib/dom.js";
import { checkbox, field, select, textInput } from "./parts.js";

const RULES = {
  minimum: "at least",
  exclusiveMinimum: "above",
  maximum: "at most",
  exclusiveMaximum: "below",
  multipleOf: "a multiple of",
  minLength: "a length of at least",
  maxLength: "a length of at most",
  format: "in the format",
  pattern: "matching",
};
const KINDS = {
  integer: "A whole number",
  number: "A number",
  string: "Text",
  array: "A list, in YAML",
  object: "A mapping, in YAML",
};

function plain(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}

function choicesOf(schema) {
  return schema.enum ?? (schema.type === "boolean" ? [true, false] : null);
}

function hint(schema) {
  const rules = Object.entries(RULES).filter(([key]) => key in schema);
  const parts = [KINDS[schema.type], ...rules.map(([key, words]) => `${words} ${plain(schema[key])}`)].filter(Boolean);
  return parts.length > 0 && `${parts.join(", ")}.`;
}

function scalar(schema, text, required) {
  const choices = choicesOf(schema)?.map(plain);
  if (choices)
    return select([...(required ? [] : [["", "not set"]]), ...choices.map((it) => [it, it])], { value: text });
  if (!["integer", "number"].includes(schema.type)) return textInput({ value: text });
  const step = schema.type === "integer" ? 1 : "any";
  const whole = (bound, round) => (step === 1 && typeof bound === "number" ? round(bound) : bound);
  const range = { min: whole(schema.minimum, Math.ceil), max: whole(schema.maximum, Math.floor) };
  return h("input", { type: "number", value: text, required, step, ...range });
}

function isScalar(schema) {
  return ["integer", "number", "string", "boolean"].includes(schema?.type);
}

/** A mapping gets a field for each key, if its schema names them all and each fits one. */
function fitsFields({ schema, value, text }) {
  const keys = schema.type === "object" && schema.properties;
  const fits = ([key, it]) => Object.hasOwn(keys, key) && !/^$|\n/.test(plain(it));
  return keys && text !== null && Object.values(keys).every(isScalar) && Object.entries(value).every(fits);
}

function mapping({ schema, value }) {
  const keys = [...new Set([...Object.keys(value), ...Object.keys(schema.properties)])];
  const inputs = keys.map((key) => {
    const text = Object.hasOwn(value, key) ? plain(value[key]) : "";
    return [key, schema.properties[key], scalar(schema.properties[key], text, schema.required?.includes(key))];
  });
  const pair = ([key, own, input]) =>
    `${JSON.stringify(key)}: ${own.type === "string" ? JSON.stringify(input.value) : input.value}`;
  return {
    element: inputs.map(([key, own, input]) => field(own.title ?? key, input, own.description ?? hint(own))),
    read: () =>
      `{${inputs
        .filter(([, , input]) => input.value !== "")
        .map(pair)
        .join(", ")}}`,
  };
}

/** Text is on one line until more are asked for, so that Enter adds no line by accident. */
function lines({ schema, secret, text, types }) {
  const structured = !types.length || types.includes("array") || types.includes("object");
  const one = secret ? h("input", { type: "password", autocomplete: "new-password" }) : textInput({ value: text });
  const many = h("textarea", { rows: 6, spellcheck: "false", value: text, class: secret && "masked" });
  const reveal = secret && checkbox("Show what I type", { onchange: revealed });
  const [short, long] = [one, many].map((input) => field("New value", input, hint(schema)));
  const toggle = checkbox("Several lines", { checked: structured || text?.includes("\n"), onchange: switched });

  function revealed() {
    many.classList.toggle("masked", !reveal.control.checked);
    one.type = reveal.control.checked ? "text" : "password";
  }

  function switched(event) {
    if (event) (toggle.control.checked ? many : one).value = (toggle.control.checked ? one : many).value;
    short.hidden = toggle.control.checked;
    long.hidden = !toggle.control.checked;
    [one.required, many.required] = [secret && long.hidden, secret && short.hidden];
  }

  switched();
  return { element: [short, long, !structured && toggle, reveal], read: () => (long.hidden ? one : many).value };
}

export function control(setting) {
  const { schema, secret, text } = setting;
  if (!secret && fitsFields(setting)) return mapping(setting);
  if (secret || !(choicesOf(schema) || ["integer", "number"].includes(schema.type))) return lines(setting);
  const input = scalar(schema, text === null ? null : plain(setting.value), true);
  return { element: field("New value", input, hint(schema)), read: () => input.value };
}
