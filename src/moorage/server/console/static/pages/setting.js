// One setting: its value, where that came from, who uses it, and its edit.

import { here, path, to } from "../lib/address.js";
import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { isMapping } from "../lib/differences.js";
import { draftOf } from "../lib/drafts.js";
import { listing, number } from "../lib/format.js";
import { mayOperate, state } from "../lib/state.js";
import { review } from "../widgets/changes.js";
import { control } from "../widgets/controls.js";
import { origin, scopeWords } from "../widgets/origin.js";
import { card, empty, facts, field, heading, link, muted, select } from "../widgets/parts.js";
import { region, slot } from "../widgets/region.js";
import { restoredNotice } from "../widgets/restored.js";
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

function propose(key, title, verb, body, more) {
  review({ title, path: "/values", body, message: `${verb} ${key}`, ...more });
}

function overridesCard(key, { all_overrides: overrides, overridden, writable }) {
  function undo({ scope }) {
    const title = `Take back the override of ${key} for ${scopeWords(scope)}`;
    const onclick = () =>
      propose(key, title, "unset", { unset: [key], ...scopeOf(scope) }, { revision: state.revision });
    const label = `Take back the override for ${scopeWords(scope)}`;
    return mayOperate() && writable && h("button.small", { type: "button", "aria-label": label, onclick }, "Take back");
  }
  const cut = overridden > overrides.length && h("span.hint", `The first ${overrides.length} of ${number(overridden)}`);
  const columns = { For: (it) => scopeWords(it.scope), Value: given, Actions: undo };
  return overridden > 0 && card(["Overrides", cut], table("Overrides of this setting", overrides, columns));
}

function controlsOf(form) {
  return [...form.querySelectorAll("input, select, textarea")];
}

/** Choices come first, since making one may move text from one field to another. */
function refill(form, typed) {
  const controls = controlsOf(form);
  controls.forEach((control, index) => {
    if (control.type === "checkbox" && control.checked !== typed[index]) control.checked = typed[index];
    else if (control.tagName === "SELECT") control.value = typed[index];
    else return;
    control.dispatchEvent(new Event("change"));
  });
  controls.forEach((control, index) => control.type === "checkbox" || (control.value = typed[index]));
}

/** `base` gives the revision that the edit stands on. All but a secret is kept in `draft`, from which `typed` came. */
function editCard(component, setting, base, draft, typed) {
  const key = `${component}.${setting.name}`;
  const [scope, readScope] = scopeChooser(component, setting);
  const input = control(setting);
  function onsubmit(event) {
    event.preventDefault();
    const [now, where] = [input.read(), readScope()];
    const body = async (at) => ({ typed: { [key]: await editedText(component, setting, now, at) }, ...where });
    // A component that is on no host has no setting to change, and may still be given a value.
    const title = `Change ${key} for ${scopeWords(Object.entries(where).flat().join(":") || "site")}`;
    propose(key, title, "set", body, {
      revision: base(),
      needsChange: setting.hosts !== 0,
      done: draft.drop,
    });
  }
  function oninput() {
    const values = controlsOf(form).map((it) => (it.type === "checkbox" ? it.checked : it.value));
    if (!setting.secret) draft.write({ base: base(), setting, typed: values });
  }
  const form = h(
    "form.padded.stack.tight",
    { onsubmit, oninput, onchange: oninput },
    typed && restoredNotice(draft),
    input.element,
    scope,
    h("div.row", h("button.primary", "Review the change"), muted("Nothing is committed yet.")),
  );
  if (typed) refill(form, typed);
  return card("Edit", form);
}

export function settingPage(component, name) {
  const key = `${component}.${name}`;
  const editor = slot();
  const draft = draftOf(to.setting(component, name, here().query.host));
  const kept = mayOperate() && draft.read();
  // An edit stands on the revision that was in sight when it began. Until then, the form follows the site.
  let [base, edited] = [kept?.base, Boolean(kept)];
  const form = (setting) => setting.writable && editCard(component, setting, () => base, draft, kept?.typed);
  editor.addEventListener("input", () => (edited = true));
  if (kept) editor.show(kept.setting, form);

  async function load(signal) {
    const { revision, ...setting } = await get(
      path`/components/${component}/settings/${name}`,
      { host: here().query.host },
      signal,
    );
    if (!edited && mayOperate()) {
      base = revision;
      editor.show({ ...setting, explanation: null, all_overrides: null }, form);
    }
    return setting;
  }

  const crumbs = [
    ["Configuration", "#/configuration"],
    [component, to.component(component, here().query.host)],
  ];
  const draw = (setting) => [valueCard(component, setting), overridesCard(key, setting), usersCard(setting)];
  return [heading(key, { crumbs }), h("div.columns", region(load, draw, { selector: "div.stack" }), editor)];
}
