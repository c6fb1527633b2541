// The console's own addresses. They live in the fragment, so the server has one page to give and a login keeps them.

export function withQuery(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const text = new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== "" && value !== false)).toString();
  return text ? `${path}?${text}` : path;
}

/** A template tag that keeps each name inside its own segment of a path. */
export function path(parts, ...names) {
  return String.raw(parts, ...names.map(encodeURIComponent));
}

export function here() {
  const [, where, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  return { path: where || "/", query: Object.fromEntries(new URLSearchParams(query)) };
}

/** This page's address, with some of its query changed. */
export function varied(changes) {
  const now = here();
  return withQuery(`#${now.path}`, { ...now.query, ...changes });
}

/** Note a filter or a page number in the address, without leaving the page. */
export function remember(changes) {
  history.replaceState(null, "", varied(changes));
}

export function go(address) {
  if (location.hash === address) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address;
}

export const to = {
  host: (name) => path`#/hosts/${name}`,
  service: (kind, name) => path`#/services/${kind}/${name}`,
  driveGroup: (name) => path`#/drive-groups/${name}`,
  component: (name, host) => withQuery(path`#/configuration/${name}`, { host }),
  setting: (component, name, host) => withQuery(path`#/configuration/${component}/${name}`, { host }),
  revision: (number) => path`#/history/${number}`,
  page: (name) => path`#/pages/${name}`,
  run: (id) => path`#/runs/${id}`,
};
