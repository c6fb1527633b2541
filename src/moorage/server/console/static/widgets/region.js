// A part of a page that loads its own data, and shows that it is loading or that it could not.

import { Problem } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { news, state } from "../lib/state.js";
import { loading, notice } from "./parts.js";
import { report } from "./prose.js";

const FOCUSABLE = "a, button, summary, input, select, textarea, [tabindex]";

news.addEventListener("change", () => {
  document.querySelectorAll(".region").forEach((element) => element.renew());
});

export function trouble(error, title, action) {
  // What is no refusal is a fault of the console's own, and belongs in the browser's log too.
  if (!(error instanceof Problem)) reportError(error);
  return h("div.trouble", { role: "alert" }, notice("bad", title, report(error.message), action));
}

function signature(element) {
  return `${element.tagName} ${element.getAttribute("aria-label") ?? element.getAttribute("href") ?? element.textContent}`;
}

/** Replace the content, but leave the reader's place in it: the focus, and what was unfolded. */
function redraw(element, content) {
  const alike = (name) => [...element.querySelectorAll(FOCUSABLE)].filter((each) => signature(each) === name);
  const place = (each) => [signature(each), alike(signature(each)).indexOf(each)];
  const focus = element.contains(document.activeElement) && place(document.activeElement);
  const folds = [...element.querySelectorAll("summary")].map((each) => [...place(each), each.parentElement.open]);
  fill(element, content);
  for (const [name, index, open] of folds) alike(name)[index]?.parentElement.toggleAttribute("open", open);
  if (focus) (alike(focus[0])[focus[1]] ?? element).focus({ preventScroll: true });
}

/** An element whose `show(data, render)` draws only if the data differs from the last. */
export function slot(selector = "div.stack") {
  const element = h(selector, { tabindex: -1 });
  let last;
  element.show = (data, render) => {
    const text = JSON.stringify(data ?? null);
    if (text !== last) redraw(element, render(data));
    last = text;
  };
  return element;
}

/**
 * `load` is given a signal. The element loads again whenever there is news of the site, if it is `live`, and when
 * `reload` is called. One that is `quiet` is usually empty, and so does not show that it is loading.
 */
export function region(load, render, { live = true, selector = "div", quiet = false } = {}) {
  const element = slot(`${selector}.region`);
  let flight, owed, loaded, failed;

  async function fetchOnce() {
    const own = (flight = new AbortController());
    owed = false;
    element.setAttribute("aria-busy", "true");
    try {
      const data = await load(own.signal);
      if (!own.signal.aborted) element.show(data, render);
      [loaded, failed] = [true, false];
    } catch (error) {
      if (own.signal.aborted) return;
      // Through an outage, what was last known is better than nothing, and the banner says that it is old.
      if (!(error.outage && loaded)) element.show({ failure: error.message }, () => failure(error));
      [loaded, failed] = [loaded && error.outage, error.outage];
    }
    if (own.signal.aborted) return;
    flight = null;
    element.removeAttribute("aria-busy");
    element.classList.toggle("stale", Boolean(failed) && element.classList.contains("stale"));
    if (owed && element.isConnected) fetchOnce();
  }

  function failure(error) {
    const retry = error.status !== 404 && h("button.small", { type: "button", onclick: element.reload }, "Try again");
    return trouble(error, error.status === 404 ? "Not found" : "This cannot be shown", retry);
  }

  element.reload = () => {
    flight?.abort();
    element.classList.add("stale");
    return fetchOnce();
  };
  element.renew = () => {
    if (flight) owed = live;
    else if ((live || failed) && !state.outage && element.isConnected) fetchOnce();
  };
  fill(element, !quiet && loading());
  fetchOnce();
  return element;
}

/** A region that is drawn from what the console knows already. */
export function following(pick, render, selector = "div.stack") {
  const element = slot(`${selector}.region`);
  element.renew = () => element.show(pick(state), render);
  element.renew();
  return element;
}
