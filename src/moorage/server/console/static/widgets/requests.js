// What has been ordered, how far it has come, and what has failed.

import { to } from "../lib/address.js";
import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalized, number } from "../lib/format.js";
import { mayOperate } from "../lib/state.js";
import { action } from "./dialog.js";
import { from, paged } from "./paged.js";
import { badge, card, hostLinks, line, meter } from "./parts.js";
import { prose, report } from "./prose.js";
import { following, region } from "./region.js";
import { stepName } from "./steps.js";
import { age } from "./time.js";
import { block } from "./values.js";

const MOST_FAILURES = 5;
const TONES = { "under way": "busy", done: "good", failing: "bad", failed: "bad", paused: "warn", superseded: "plain" };

function requestTitle({ title, state, hosts, total_hosts: total }) {
  const named = total === 1 && title.split(/[ :]/).includes(hosts[0]);
  const where = total > 0 && !named && [" on ", hostLinks(hosts, total)];
  return [h("strong", capitalized(title)), where, " ", badge(TONES[state], state)];
}

export function requestLine(request) {
  const { author, time, state, message, fraction } = request;
  const detail = [
    author,
    state !== "done" && [" · ", prose(message.split("\n")[0])],
    state === "under way" && meter({ info: fraction, plain: 1 - fraction }),
  ];
  return line(TONES[state], requestTitle(request), detail, age(time));
}

/** Those of a `host` or a `service`. Without `none`, the card is hidden until there is one. */
export function requestsCard(only, none) {
  async function load(query, signal) {
    const found = await from("/status/requests", only)(query, signal);
    element.hidden = !none && !found.total;
    return found;
  }
  const render = (requests) => h("ul.lines", requests.map(requestLine));
  const element = card("Requests", paged({ load, render, none, prefix: "requests.", limit: none ? 8 : 4 }));
  element.hidden = !none;
  return element;
}

/** Who tries a failed step again, and how to bring that about. */
function retrial() {
  const wake = (label) => mayOperate() && action("button.small", label, () => post("/reconciler/resume"));
  const plan = h("a.inline", { href: "#/plan" }, "apply the plan");
  const ways = {
    paused: () => ["The reconciler is paused, so it is not tried again.", wake("Resume the reconciler")],
    held: () => [h("span", "A revision is held. Mend the cause, and ", plan, ".")],
    absent: () => [h("span", "No reconciler is at work. Mend the cause, and ", plan, ".")],
  };
  const usual = () => ["The reconciler keeps trying. Mend the cause.", wake("Try again now")];
  const pick = ({ reconciler }) => (reconciler.state in ways ? reconciler.state : "");
  return following(pick, (state) => (ways[state] ?? usual)(), "div.row.hint");
}

function failedRequest(request) {
  const wayOn =
    request.state === "failing"
      ? retrial()
      : h("div.hint", "It is not tried again. Mend the cause, and order it anew.");
  return line("bad", [requestTitle(request), report(request.message), wayOn], null, age(request.time));
}

function failedStep(step) {
  const title = [h("strong", `${capitalized(step.action)} ${stepName(step)}`), " on ", hostLinks([step.host])];
  const cause = h("div.report", h("p.value", prose(step.reason ?? "")), step.output && block(step.output));
  const run = h("a.inline", { href: to.run(step.run) }, "See the run");
  return line("bad", [title, " ", badge("bad", "failed"), " ", run, cause, retrial()]);
}

/** What is failing on a `host`, in a `service`, on a kind's `page`, or anywhere. It is not there while nothing is. */
export function failuresCard(only = {}) {
  const query = { ...only, limit: MOST_FAILURES };
  const load = (signal) =>
    Promise.all([
      get("/status/requests", { ...query, only: "troubled" }, signal),
      get("/status/failures", query, signal),
    ]);
  function draw([requests, steps]) {
    const lines = [...requests.items.map(failedRequest), ...steps.items.map(failedStep)];
    const more = requests.total + steps.total - lines.length;
    if (!lines.length) return null;
    const element = card("Failures", h("ul.lines", lines, more > 0 && h("li", `And ${number(more)} more`)));
    element.classList.add("grave");
    return element;
  }
  return region(load, draw, { selector: "div.stack", quiet: true });
}
