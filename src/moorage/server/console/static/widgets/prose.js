// The server's messages. They are written for the command line, and name its commands between backticks.

import { h } from "../lib/dom.js";

const MOST_LINES = 10;
const OUTPUT = /^ {4}\| ?/;

/** The commands that the console can carry out, by their first words: its own name for each, and the page that has it. */
const COMMANDS = [
  ["orch host maintenance exit", "End maintenance, on the host's page", "#/hosts?only=maintenance"],
  ["orch host ls", "Hosts", "#/hosts"],
  ["orch daemon start", "Start, on the host's page", "#/hosts?only=stopped"],
  ["orch device release", "Release"],
  ["orch device ls", "Hosts", "#/hosts"],
  ["orch osd rm status", "Services", "#/services"],
  ["orch osd rm", "the buttons in the OSD's row"],
  ["orch upgrade resume", "Resume, under Services", "#/services"],
  ["orch upgrade start", "Upgrade Ceph, under Services", "#/services"],
  ["orch upgrade ls", "Upgrade Ceph, under Services", "#/services"],
  ["orch restart", "Restart, under Services", "#/services"],
  ["orch resume", "Resume, under Services", "#/services"],
  ["orch ps", "Services", "#/services"],
  ["reconciler resume", "Resume, on the overview", "#/"],
  ["status", "the overview", "#/"],
  ["plan", "Plan", "#/plan"],
  ["apply", "Apply, under Plan", "#/plan"],
  ["revert", "Revert, under History", "#/history"],
  ["diff", "History", "#/history"],
];

function quoted(text) {
  const [, words, href] = COMMANDS.find(([command]) => `${text} `.startsWith(`moorage ${command} `)) ?? [];
  if (!words) return h("code", text);
  return href ? h("a.inline", { href }, words) : words;
}

/** One message. A command that the console can carry out becomes the way to its button. */
export function prose(text) {
  const reworded = text.replaceAll("pass --force", "force it").replaceAll(", then run this again", "");
  const parts = reworded.split(/`([^`\n]+)`/);
  return parts.map((part, index) => (index % 2 ? quoted(part) : part));
}

/** A message of several lines, among which may be what a command printed. A long one is folded. */
export function report(text) {
  const blocks = [];
  for (const line of text.split("\n")) {
    if (!OUTPUT.test(line)) blocks.push({ line, output: [] });
    else blocks.at(-1)?.output.push(line.replace(OUTPUT, ""));
  }
  const draw = ({ line, output }) => [
    h("p.value", prose(line)),
    output.length > 0 && h("pre.block", { tabindex: 0 }, output.join("\n")),
  ];
  const rest = blocks.slice(MOST_LINES);
  return h(
    "div.report",
    blocks.slice(0, MOST_LINES).map(draw),
    rest.length > 0 && h("details", h("summary", `And ${rest.length} more`), rest.map(draw)),
  );
}
