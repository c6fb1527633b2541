// The lines in which two large values differ.

const CONTEXT = 2;
const MOST_COMPARISONS = 4_000_000;

export function isMapping(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON?.(value);
}

/** A mapping has a line for each of its leaves, which names the keys that lead to it. */
function linesOf(value, keys = []) {
  const named = (text) => (keys.length ? `${keys.join(".")}: ${text}` : text);
  if (isMapping(value) && Object.keys(value).length)
    return Object.entries(value).flatMap(([key, inner]) => linesOf(inner, [...keys, key]));
  if (Array.isArray(value) && value.length) return value.map((item) => named(`- ${JSON.stringify(item)}`));
  if (typeof value === "string" && (!keys.length || value.includes("\n"))) return value.split("\n").map(named);
  return [named(JSON.stringify(value))];
}

const marked = (mark, lines) => lines.map((line) => mark + line);

/** By their longest common subsequence, unless that would take too long to find. */
function aligned(old, now) {
  if (old.length * now.length > MOST_COMPARISONS) return [...marked("-", old), ...marked("+", now)];
  const common = Array.from({ length: old.length + 1 }, () => new Uint16Array(now.length + 1));
  for (let i = old.length - 1; i >= 0; i--)
    for (let j = now.length - 1; j >= 0; j--)
      common[i][j] = old[i] === now[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  const lines = [];
  let [i, j] = [0, 0];
  while (i < old.length && j < now.length) {
    if (old[i] === now[j]) {
      lines.push(` ${old[i++]}`);
      j++;
    } else if (common[i + 1][j] >= common[i][j + 1]) lines.push(`-${old[i++]}`);
    else lines.push(`+${now[j++]}`);
  }
  return [...lines, ...marked("-", old.slice(i)), ...marked("+", now.slice(j))];
}

function compared(old, now) {
  const shorter = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === now[head]) head++;
  while (head + tail < shorter && old.at(-tail - 1) === now.at(-tail - 1)) tail++;
  const middle = aligned(old.slice(head, old.length - tail), now.slice(head, now.length - tail));
  return [...marked(" ", old.slice(0, head)), ...middle, ...marked(" ", old.slice(old.length - tail))];
}

/** As a unified diff has them. It is empty if no line differs. */
export function differences(old, now) {
  const lines = compared(linesOf(old), linesOf(now));
  const differs = (line) => line[0] !== " ";
  if (!lines.some(differs)) return "";
  const shown = lines.map((_, index) => lines.slice(Math.max(index - CONTEXT, 0), index + CONTEXT + 1).some(differs));
  const gap = (index) => (index === 0 || shown[index - 1] ? ["@@ …"] : []);
  return lines.flatMap((line, index) => (shown[index] ? [line] : gap(index))).join("\n");
}
