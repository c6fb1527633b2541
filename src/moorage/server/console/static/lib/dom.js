// Building elements. A string only ever becomes a text node, and the policy forbids every way of parsing markup.

const SVG = "http://www.w3.org/2000/svg";
// These could hide or reorder what an operator is about to approve.
const UNSEEN = /[\0-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069]/g;

function visible(character) {
  const digits = character.codePointAt(0).toString(16);
  return digits.length > 2 ? `\\u${digits}` : `\\x${digits.padStart(2, "0")}`;
}

/** Nested lists are flattened, and what is null, undefined or false is left out. */
export function nodes(...children) {
  return children
    .flat(Infinity)
    .filter((child) => child !== null && child !== undefined && child !== false)
    .map((child) => (child instanceof Node ? child : new Text(String(child).replace(UNSEEN, visible))));
}

export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

function assign(element, name, value) {
  if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  else if (name.startsWith("--")) element.style.setProperty(name, value);
  else if (name === "class") element.classList.add(value);
  else if (name === "value") element.value = value;
  else if (name === "href" && !value.startsWith("#/")) throw new Error(`${value} is no page of the console`);
  else element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
}

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...classes);
  // A list's value can be chosen only among the options that it has.
  fill(element, rest);
  for (const [name, value] of Object.entries(properties)) {
    if (value !== null && value !== undefined && value !== false) assign(element, name, value);
  }
  return element;
}

/** `h("a.quiet", {href}, "text")`. The properties may be left out. */
export function h(selector, ...rest) {
  return build((tag) => document.createElement(tag), selector, rest);
}

export function svg(selector, ...rest) {
  return build((tag) => document.createElementNS(SVG, tag), selector, rest);
}

let ids = 0;

export function newId() {
  return `id-${++ids}`;
}
