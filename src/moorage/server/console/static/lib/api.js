// Requests to the server. Addresses are relative, so the console also works under a proxy's prefix.

import { withQuery } from "./address.js";

// An order to the orchestrator is checked against the hosts before it is answered.
const PATIENCE = { GET: 45_000, other: 150_000 };

/** A refusal by the server. With status 0, there was no answer. */
export class Problem extends Error {
  constructor(status, { type = "", detail }) {
    super(detail);
    this.status = status;
    this.kind = type.split(":").at(-1);
  }

  get outage() {
    return [0, 502, 503, 504].includes(this.status);
  }
}

/** A whole number that a double cannot hold keeps its digits. */
export function exact(_, value, context) {
  const rounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return rounded && context ? JSON.rawJSON(context.source) : value;
}

let skew = 0;

/** In seconds, by the server's clock, which dates all that is shown. */
export function now() {
  return (Date.now() + skew) / 1000;
}

function setClock(response) {
  const difference = Date.parse(response.headers.get("Date")) - Date.now();
  skew = Math.abs(difference) > 5000 ? difference : 0;
}

let leaving = false;

/** The same address now gives the login page, which says why, and comes back to it. */
export function backToLogin(detail) {
  if (leaving) return;
  leaving = true;
  // A browser drops the cookie when its time is up, and the server then sees a stranger.
  const cause = detail.startsWith("this needs a token") ? "the session has ended, as its time is up" : detail;
  try {
    sessionStorage.setItem("ended", cause);
  } catch {
    // Storage is switched off, so the login page cannot say.
  }
  location.reload();
}

async function request(method, path, { query, body, signal }) {
  const deadline = AbortSignal.timeout(PATIENCE[method] ?? PATIENCE.other);
  let response, text;
  try {
    response = await fetch(withQuery(`v1${path}`, query), {
      method,
      headers: { "Moorage-Console": "1", ...(body && { "Content-Type": "application/json" }) },
      body: body && JSON.stringify(body),
      signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
    });
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    const doubt = method === "GET" ? "" : " It may have taken the request all the same: look before you repeat it.";
    throw new Problem(0, { detail: `The server does not answer.${doubt}` });
  }
  setClock(response);
  const json = response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text, exact) : null;
  if (response.status === 401) backToLogin(json?.detail ?? "");
  if (!response.ok) throw new Problem(response.status, json ?? { detail: `The answer was HTTP ${response.status}.` });
  return json;
}

export function get(path, query, signal) {
  return request("GET", path, { query, signal });
}

export function post(path, body = {}, query, signal) {
  return request("POST", path, { body, query, signal });
}

export function remove(path) {
  return request("DELETE", path, {});
}
