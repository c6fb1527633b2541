// Numbers, sizes and times, for people.

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const SPANS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];

export function number(value) {
  return value.toLocaleString("en");
}

export function counted(count, noun, plural = `${noun}s`) {
  return `${number(count)} ${count === 1 ? noun : plural}`;
}

/** In powers of 1024, as the sizes in a drive group are. */
export function size(given) {
  // From 8 PiB on, a number comes as its digits.
  const bytes = Number(given.rawJSON ?? given);
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  const figure = bytes / 1024 ** power;
  return `${figure.toLocaleString("en", { maximumFractionDigits: figure < 10 ? 2 : 1 })} ${UNITS[power]}`;
}

export function span(seconds) {
  const [length, unit] = SPANS.find(([length]) => seconds >= length) ?? SPANS.at(-1);
  return `${Math.floor(Math.max(seconds, 0) / length)} ${unit}`;
}

/** A first word that is a name, such as osd.1 or data_devices, is left as it is. */
export function capitalized(text) {
  return text.replace(/^[a-z](?=[a-z]*([,:]? |$))/, (letter) => letter.toUpperCase());
}

/** The first few of `total` names. */
export function listing(names, total = names.length, most = 3) {
  const shown = names.slice(0, most);
  return shown.join(", ") + (total > shown.length ? ` and ${number(total - shown.length)} more` : "");
}
