// Drive groups, and an editor that shows at once which disks one would take.

import { go, path, to } from "../lib/address.js";
import { get, post, Problem } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { draftOf } from "../lib/drafts.js";
import { capitalized, counted, listing, number, size } from "../lib/format.js";
import { mayOperate } from "../lib/state.js";
import { ask, toast } from "../widgets/dialog.js";
import { legend, strip } from "../widgets/disks.js";
import { groupForm } from "../widgets/group-form.js";
import { icon } from "../widgets/icons.js";
import { order, orderButton } from "../widgets/orders.js";
import { origin } from "../widgets/origin.js";
import { afterTyping, from, paged } from "../widgets/paged.js";
import { card, empty, heading, link, muted, notice, tags } from "../widgets/parts.js";
import { prose } from "../widgets/prose.js";
import { region, slot } from "../widgets/region.js";
import { restoredNotice } from "../widgets/restored.js";
import { table } from "../widgets/table.js";
import { age } from "../widgets/time.js";

const NEW = "new";
const SOURCE = "the console";
const FIRST_DRAFT = { service_type: "osd", service_id: "", placement: {}, spec: { data_devices: { all: true } } };

function pairs(mapping = {}) {
  return tags(
    Object.entries(mapping ?? {}).map(
      ([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
    ),
  );
}

export function driveGroupsPage() {
  const create = (words) => h("a.button.primary", { href: to.driveGroup(NEW) }, icon("plus"), words);
  const render = (groups) =>
    table("Drive groups", groups, {
      Name: (it) => [link(to.driveGroup(it.name), it.name), " ", it.unmanaged && tags(["unmanaged"])],
      Hosts: (it) => number(it.hosts),
      "Data disks": (it) => pairs(it.data_devices),
      "DB disks": groups.some((it) => it.db_devices) && ((it) => pairs(it.db_devices)),
      "Comes from": (it) => origin(it.origin),
      Actions: (it) =>
        orderButton("Remove", {
          title: `remove ${it.name}`,
          about: "It takes no more disks. Its OSDs keep running.",
          operation: "remove_service",
          given: { service_name: it.name },
          danger: true,
        }),
    });
  const none = empty(
    "disks",
    "There are no drive groups",
    "A drive group is a standing rule that says which blank disks become Ceph's OSDs.",
  );
  const actions = create(mayOperate() ? "New drive group" : "Try a drive group");
  return [
    heading("Drive groups", { actions }),
    card(null, paged({ load: from("/drive-groups"), render, none, search: "drive groups" })),
  ];
}

function fate({ role, use, reason, new_osds: count }) {
  if (role === "data") return `becomes ${counted(count, "OSD")}`;
  if (role) return `holds the ${role.toUpperCase()} of ${counted(count, "OSD")}`;
  return use === "osd" ? "it holds an OSD" : reason;
}

/** Every disk that could be taken is named. */
function fateRow([words, disks]) {
  const [{ role, use }] = disks;
  const names = disks.map((disk) => disk.path.replace("/dev/", ""));
  const text = capitalized(role && disks.length > 1 ? `each ${words}` : words);
  return [
    h("dt", h("code", listing(names, names.length, use === "osd" ? 4 : Infinity))),
    h("dd", role ? h("strong", text) : muted(prose(text))),
  ];
}

function outcome(host) {
  const name = h("h3", link(to.host(host.name), host.name));
  if (!host.disks) return h("li", h("div.row", name, muted(host.error || "Not looked at yet")));
  const takenFirst = host.disks.toSorted((a, b) => !a.role - !b.role);
  const note = h("span.hint", `${counted(host.osds, "new OSD")} · seen `, age(host.disks_seen));
  const fates = h("dl.facts", [...Map.groupBy(takenFirst, fate)].map(fateRow));
  return h("li", h("div.row", name, note), strip(host.disks), fates);
}

function verdict({ osds, taken, bytes, reached }) {
  return osds
    ? `It would make ${counted(osds, "OSD")} of ${size(bytes)} in all, from ${counted(taken, "disk")} on ${counted(reached, "host")}.`
    : "It would take no disk now.";
}

function summary(found, lookFurther) {
  if (found.faults.length)
    return notice(
      "warn",
      "This is not a drive group yet",
      h(
        "ul",
        found.faults.map((text) => h("li.value", prose(text))),
      ),
    );
  const more = h("button.small", { type: "button", onclick: lookFurther }, "Look at more");
  return [
    h("p", h("strong", verdict(found))),
    found.unseen > 0 &&
      notice(
        "warn",
        null,
        h("p", `The disks of ${counted(found.unseen, "host")} are not known, so it may take more.`),
        found.unasked > 0 && more,
      ),
    mayOperate() &&
      found.obstacles.map((text) => notice("warn", "It cannot be saved", h("p", prose(capitalized(text))))),
    found.warnings.map((text) => notice("warn", null, h("p", prose(text)))),
    legend("data", "aside", "osd", "free", "unusable"),
  ];
}

/** Both go into one revision, so that the two rules never stand side by side. */
async function rename(old, found) {
  const writes = [
    { operation: "apply", arguments: { specs: [found.document], source: SOURCE } },
    { operation: "remove_service", arguments: { service_name: old } },
  ];
  // One write of a batch may be refused without the other, which a rehearsal does not allow.
  await post("/orchestrator/batch", { writes }, { dry_run: true });
  const refused = (await post("/orchestrator/batch", { writes })).results.find((it) => it.error);
  if (refused) throw new Problem(refused.error.status, refused.error);
  toast("info", `Requested: rename ${old} to ${found.name}.`);
}

async function refuseIfChanged(name, opened) {
  const stored = (await get("/drive-groups", { q: name, limit: 1000 })).items.find((it) => it.name === name);
  if (stored?.digest === opened) return;
  const cause = opened ? `has been ${stored ? "changed" : "removed"} since you opened it` : "exists already";
  throw new Problem(409, { detail: `${name} ${cause}; see the list of drive groups, and the history` });
}

/** `group` is the one that was opened, if any. Saving is refused if what it would replace is not that. */
function save(group, found, done) {
  const renamed = Boolean(group.name) && group.name !== found.name;
  async function act() {
    if (group.name) await refuseIfChanged(group.name, group.digest);
    if (group.name !== found.name) await refuseIfChanged(found.name, undefined);
    if (renamed) await rename(group.name, found);
    else await order("apply", { specs: [found.document], source: SOURCE }, `save ${found.name}`);
    done();
    go("#/services");
  }
  const renaming = `It takes the place of ${group.name}. The OSDs that were made under that name keep it and go on running, without that rule's options.`;
  const about = "It is a standing rule: it takes these disks now, and every blank one that matches it later.";
  const unknown =
    found.unseen > 0 &&
    notice(
      "warn",
      null,
      h("p", `It is also placed on ${counted(found.unseen, "host")} whose disks you have not seen.`),
    );
  ask({
    title: `Save ${found.name}?`,
    body: [
      h("p", h("strong", verdict(found))),
      h("p", about),
      renamed && notice("warn", null, h("p", renaming)),
      unknown,
    ],
    confirm: "Save",
    act,
  });
}

/** `group` is as it was when its editing began, which may have been before a reload. */
function editor({ group, typed }, draft) {
  const head = slot("div.padded.stack.tight");
  const onclick = () => save(group, previewed, draft.drop);
  const button = h("button.primary", { type: "button", disabled: true, onclick }, "Save");
  const refresh = afterTyping(() => list.reload());
  let previewed;
  const form = groupForm(typed ?? group, (now) => {
    draft.write({ group, typed: now });
    button.disabled = true;
    refresh();
  });

  async function load(query, signal) {
    const written = form.read();
    const body = { ...written, replaces: group.name };
    const found = await post("/drive-group-preview", body, query, signal).catch((error) => {
      list.hidden &&= signal.aborted;
      throw error;
    });
    // What can be saved is only ever what has been previewed.
    if (form.settle(written, found)) {
      previewed = found;
      button.disabled = found.faults.length + found.obstacles.length > 0;
    }
    head.show({ ...found, items: null }, (it) => summary(it, list.reload));
    list.hidden = found.faults.length > 0;
    return found;
  }

  const none = empty("hosts", "It is placed on no host", "Give it a label, a pattern or the names of hosts.");
  const list = paged({
    load,
    render: (hosts) => h("ul.outcomes", hosts.map(outcome)),
    none,
    search: "hosts",
    limit: 10,
    live: false,
  });
  head.role = "status";
  const cards = [card(["Rule", mayOperate() && button], form.element), card("What it would take", head, list)];
  return [typed && restoredNotice(draft), h("div.editor", cards)];
}

export function driveGroupPage(name) {
  const draft = draftOf(to.driveGroup(name));
  const stored = (signal) => (name === NEW ? { document: FIRST_DRAFT } : get(path`/drive-groups/${name}`, {}, signal));
  const load = async (signal) => draft.read() ?? { group: await stored(signal) };
  const about = "Nothing is changed until it is saved.";
  return [
    heading(name === NEW ? "New drive group" : name, {
      crumbs: [["Drive groups", "#/drive-groups"]],
      about: mayOperate() ? about : "Try it out: nothing is changed.",
    }),
    region(load, (opened) => editor(opened, draft), { live: false, selector: "div.stack" }),
  ];
}
