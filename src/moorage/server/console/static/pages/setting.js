// One setting: its value, where that came from, who uses it, and its edit.

import { here, path, to } from "../lib/address.js";
import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { isMapping } from "../lib/differences.js";
import { listing, number } from "../lib/format.js";
import { mayOperate } from "../lib/state.js";
import { review } from "../widgets/changes.js";
import { control } from "../widgets/controls.js";
import { origin, scopeWords } from "../widgets/origin.js";
import { card, empty, facts, field, heading, line, link, muted, select } from "../widgets/parts.js";
import { region, slot } from "../widgets/region.js";
import { suggesting } from "../widgets/suggest.js";
import { table } from "../widgets/table.js";
import { value } from "../widgets/values.js";
import { hostChooser } from "./configuration.js";

function settingLink(key, host) {
  const [component, name] = key.split(".");
  return name ? link(to.setting(component, name, host), key) : key;
}

function sources(links = []) {
  const source = (it) =>
    h(
      "li",
      h("div", settingLink(it.key, it.host), it.host && muted(` on ${it.host}`), " = ", value(it.value)),
      h("div.hint", origin(it.origin)),
      sources(it.links),
    );
  return links.length > 0 && h("ul.sources", links.map(source));
}

function given(entry) {
  if ("link" in entry) return [value(entry.link), " "];
  return "value" in entry && [value(entry.value), " "];
}

function weaker(entries = []) {
  return (
    entries.length > 0 &&
    h(
      "ul.sources",
      entries.map((entry) => h("li", given(entry), origin(entry))),
    )
  );
}

function valueCard(component, setting) {
  const { explanation: it, schema } = setting;
  const about = facts({
    Value: it && (it.has_value === false ? muted("No value") : value(setting.value)),
    Meaning: schema.description,
    "Comes from": origin(setting.origin),
    Link: it?.origin.link !== undefined && value(it.origin.link),
    Reads: sources(it?.links),
    Hides: weaker(it?.hidden),
    "Merged over": weaker(it?.merged),
  });
  return card(["Value", hostChooser(component, setting)], h("div.padded", about));
}

function usersCard({ explanation }) {
  const users = explanation?.used_by ?? [];
  const columns = {
    User: (it) =>
      it.task
        ? [link(to.service("tasks", it.task.split(".")[0]), it.task), h("div.hint", `task · ${it.file}:${it.line}`)]
        : [settingLink(it.key, it.hosts[0]), h("div.hint", "setting")],
    On: (it) => (it.total ? listing(it.hosts, it.total) : muted("the site")),
  };
  const cut =
    explanation?.users > users.length && h("span.hint", `The first ${users.length} of ${number(explanation.users)}`);
  return card(
    ["Used by", cut],
    users.length
      ? table("Users of this setting", users, columns)
      : empty("configuration", "Nothing uses it", "No link and no task reads this setting."),
  );
}

/** Gives the fields, and a function that reads them as the `host` or `label` of a write. */
function scopeChooser(component, { host, hosts, overrides }) {
  if (hosts === null) return [null, () => ({})];
  // The strongest override is what an edit most likely means to change.
  const [breadth, ...target] = (overrides.at(-1) ?? "site").split(":");
  const inputs = {
    label: suggesting(path`/components/${component}/labels`, {
      value: breadth === "label" ? target.join(":") : "",
      required: true,
    }),
    host: suggesting(path`/components/${component}/hosts`, { value: host, required: true }),
  };
  const fields = { label: field("Label", inputs.label[0]), host: field("Host", inputs.host[0]) };
  const choice = select(
    [
      ["site", "Every host"],
      ["label", "Hosts with a label"],
      ["host", "One host"],
    ],
    { value: breadth, onchange: reveal },
  );
  function reveal() {
    for (const name of Object.keys(fields)) fields[name].hidden = inputs[name][0].disabled = choice.value !== name;
  }
  reveal();
  const read = () => (choice.value === "site" ? {} : { [choice.value]: inputs[choice.value][0].value.trim() });
  return [[h("div.fields", field("For", choice), Object.values(fields)), inputs.label[1], inputs.host[1]], read];
}

function scopeOf(name) {
  const [breadth, ...target] = name.split(":");
  return breadth === "site" ? {} : { [breadth]: target.join(":") };
}

/** Of a mapping, only the keys that were edited change in the revision `at`. */
async function editedText(component, { name, host, text: was, value: shown }, now, at) {
  if (was === null || !(isMapping(shown) || Array.isArray(shown))) return now;
  return (await post(path`/components/${component}/settings/${name}/edit`, { was, now, host, at })).text;
}

function editCard(component, setting, base) {
  const key = `${component}.${setting.name}`;
  const propose = (title, body, more) => review({ title, path: "/values", body, revision: base(), ...more });
  const [scope, readScope] = scopeChooser(component, setting);
  const input = control(setting);
  function onsubmit(event) {
    event.preventDefault();
    const [now, where] = [input.read(), readScope()];
    const body = async (at) => ({ typed: { [key]: await editedText(component, setting, now, at) }, ...where });
    propose(`Change ${key}`, body);
  }
  const undo = (name) => {
    const onclick = () => propose(`Take back the override of ${key}`, { unset: [key], ...scopeOf(name) });
    return line(
      "warn",
      `It is overridden for ${scopeWords(name)}.`,
      null,
      h("button.small", { type: "button", onclick }, "Take back"),
    );
  };
  return card(
    "Edit",
    h(
      "form.padded.stack.tight",
      { onsubmit },
      input.element,
      scope,
      h("div.row", h("button.primary", "Review the change"), muted("Nothing is committed yet.")),
    ),
    setting.overrides.length > 0 && h("ul.lines.ruled", setting.overrides.map(undo)),
  );
}

export function settingPage(component, name) {
  const editor = slot();
  // An edit stands on the revision that was in sight when it began. Until then, the form follows the site.
  let [base, edited] = [0, false];
  editor.addEventListener("input", () => (edited = true));

  async function load(signal) {
    const { revision, ...setting } = await get(
      path`/components/${component}/settings/${name}`,
      { host: here().query.host },
      signal,
    );
    if (!edited && mayOperate()) {
      base = revision;
      editor.show({ ...setting, explanation: null }, (it) => it.writable && editCard(component, it, () => base));
    }
    return setting;
  }

  const crumbs = [
    ["Configuration", "#/configuration"],
    [component, to.component(component, here().query.host)],
  ];
  const shown = region(load, (setting) => [valueCard(component, setting), usersCard(setting)], {
    selector: "div.stack",
  });
  return [heading(`${component}.${name}`, { crumbs }), h("div.columns", shown, editor)];
}
