// Components, their links, and each one's settings.

import { go, here, path, to, varied } from "../lib/address.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";
import { mayOperate } from "../lib/state.js";
import { graph, placeWords } from "../widgets/graph.js";
import { origin } from "../widgets/origin.js";
import { from, paged } from "../widgets/paged.js";
import { card, empty, heading, link, muted } from "../widgets/parts.js";
import { region, slot } from "../widgets/region.js";
import { suggesting } from "../widgets/suggest.js";
import { table } from "../widgets/table.js";
import { value } from "../widgets/values.js";

const MOST_DRAWN = 40;
const KEY = "Values flow along an arrow. A dashed one only orders tasks.";

function names(components) {
  return (
    components.length > 0 &&
    h(
      "span.row",
      components.map((name) => link(to.component(name), name)),
    )
  );
}

/** With `around`, only that component and its neighbours. */
function graphCard(around) {
  const draw = (found) => {
    if (!found.total || (around && !found.edges.length)) return null;
    const cut =
      found.total > found.items.length && ` The ${MOST_DRAWN} most linked of ${number(found.total)} are drawn.`;
    return card(["Links", h("span.hint", KEY, cut)], graph(found, around));
  };
  return region((signal) => get("/graph", { around, order: "links", limit: MOST_DRAWN }, signal), draw, {
    selector: "div.stack",
  });
}

export function configurationPage() {
  const render = (components) =>
    table("Components", components, {
      Component: (it) => [
        link(to.component(it.name), it.name),
        (it.matches ?? []).map((name) => h("div.hint", link(to.setting(it.name, name), `${it.name}.${name}`))),
      ],
      Version: (it) => it.version,
      On: placeWords,
      Settings: (it) => number(it.settings),
      Tasks: (it) => number(it.tasks),
      "Links to": (it) => names(it.sources),
    });
  const none = empty(
    "configuration",
    "There are no components",
    "Declare them under 'components' in the site's files, and commit those.",
  );
  return [
    heading("Configuration"),
    graphCard(),
    card(
      "Components",
      paged({ load: from("/graph"), render, none, search: "components and settings", searchable: true }),
    ),
  ];
}

/** A placed component has a view on each host, of which a page shows one. */
export function hostChooser(component, { host, hosts }) {
  if (hosts === null) return muted("One view, for the whole site");
  if (hosts <= 1) return hosts ? muted("On ", link(to.host(host), host)) : muted("On no host");
  const [input, list] = suggesting(path`/components/${component}/hosts`, {
    value: host,
    required: true,
    onfocus: () => input.select(),
  });
  function onsubmit(event) {
    event.preventDefault();
    go(varied({ host: input.value.trim() }));
  }
  return h(
    "form.row.chooser",
    { onsubmit },
    h("label.row", muted(`One of ${counted(hosts, "host")}`), input),
    list,
    h("button.small", "Show"),
  );
}

function elsewhere({ overridden, overrides }) {
  const others = overridden - overrides.length;
  return others > 0 && h("div.hint", `${counted(others, "override")} for other hosts`);
}

export function componentPage(name) {
  const chooser = slot("div");
  function render(settings, page) {
    const address = (setting) => to.setting(name, setting.name, here().query.host);
    const edit = (setting) =>
      mayOperate() &&
      setting.writable &&
      h("a.button.small", { href: address(setting), "aria-label": `Edit ${setting.name}` }, "Edit");
    return table("Settings", settings, {
      Setting: (it) => [link(address(it), it.name), it.schema.description && h("div.hint", it.schema.description)],
      Value: page.hosts !== 0 && ((it) => value(it.value)),
      "Comes from": (it) => [origin(it.origin), elsewhere(it)],
      Actions: edit,
    });
  }
  async function load(query, signal) {
    const page = await get(path`/components/${name}/settings`, { ...query, host: here().query.host }, signal);
    chooser.show({ host: page.host, hosts: page.hosts }, (where) => hostChooser(name, where));
    return page;
  }
  const settings = paged({
    load,
    render,
    none: empty("configuration", "It has no settings"),
    search: "settings",
    limit: 50,
  });
  return [
    heading(name, { crumbs: [["Configuration", "#/configuration"]] }),
    card(["Settings", chooser], settings),
    graphCard(name),
  ];
}
