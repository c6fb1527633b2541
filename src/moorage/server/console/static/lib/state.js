// Who is logged in and how the site stands, kept current for as long as the tab is in sight.

import { get, Problem } from "./api.js";

const LONGEST_POLL = 10;
const SHORTEST_ROUND = 400;
const LONGEST_PAUSE = 5000;

export const state = { me: null, status: null, reconciler: null, revision: 0, outage: null };
/** Fires `change` when `state` has been renewed. */
export const news = new EventTarget();

export function mayOperate() {
  return ["admin", "operator"].includes(state.me.role);
}

let waiting = new AbortController();

/** Look again now, as after a write. */
export function hurry() {
  waiting.abort();
}

function sleep(milliseconds, signal) {
  return new Promise((resolve) => {
    setTimeout(resolve, signal?.aborted ? 0 : milliseconds);
    signal?.addEventListener("abort", resolve);
  });
}

async function renew(since) {
  // A look at the hosts ends without a write to the store, so no pulse tells of it.
  const timeout = state.outage || !since ? 0 : state.status.current ? LONGEST_POLL : 1;
  const pulse = await get("/pulse", { since, timeout }, waiting.signal).catch((error) => {
    if (error instanceof Problem) throw error;
    return get("/pulse");
  });
  if (waiting.signal.aborted) waiting = new AbortController();
  const [me, status, reconciler] = await Promise.all([state.me ?? get("/whoami"), get("/status"), get("/reconciler")]);
  Object.assign(state, { me, status, reconciler, revision: pulse.revision, outage: null });
  return pulse.cursor;
}

export async function follow() {
  document.addEventListener("visibilitychange", hurry);
  addEventListener("online", hurry);
  for (let cursor, pause = SHORTEST_ROUND; ;) {
    try {
      cursor = await renew(cursor);
      pause = SHORTEST_ROUND;
    } catch (error) {
      state.outage = { since: state.outage?.since ?? new Date(), detail: error.message };
      pause = Math.min(pause * 2, LONGEST_PAUSE);
      waiting = new AbortController();
    }
    news.dispatchEvent(new Event("change"));
    await sleep(pause, waiting.signal);
    while (document.hidden) await sleep(SHORTEST_ROUND);
  }
}
