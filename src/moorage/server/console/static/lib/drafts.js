// What has been typed and not saved. It lasts as long as the tab, through a reload or a new login.

import { exact } from "./api.js";

const PREFIX = "draft ";

/** Where storage is switched off or full, a draft lasts only as long as its page. */
function attempt(work) {
  try {
    return work();
  } catch {
    return null;
  }
}

export function draftOf(name) {
  const key = `${PREFIX}${location.pathname} ${name}`;
  return {
    read: () => attempt(() => JSON.parse(sessionStorage.getItem(key), exact)),
    write: (value) => attempt(() => sessionStorage.setItem(key, JSON.stringify(value))),
    drop: () => attempt(() => sessionStorage.removeItem(key)),
  };
}

export function dropDrafts() {
  attempt(() => Object.keys(sessionStorage).forEach((key) => key.startsWith(PREFIX) && sessionStorage.removeItem(key)));
}
