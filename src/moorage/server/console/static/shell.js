// The frame around every page: where to go, who is logged in, and whether the server answers.

import { to } from "./lib/address.js";
import { backToLogin, remove } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { dropDrafts } from "./lib/drafts.js";
import { capitalized, number } from "./lib/format.js";
import { hurry, state } from "./lib/state.js";
import { action, toasts } from "./widgets/dialog.js";
import { icon } from "./widgets/icons.js";
import { notice } from "./widgets/parts.js";
import { following } from "./widgets/region.js";
import { searchButton } from "./widgets/search.js";

const THEMES = ["system", "light", "dark"];
/** Each with its title, its icon, and the count that asks for attention. */
const SECTIONS = {
  "": ["Overview", "overview", (status) => ["bad", status.failures, "failing"]],
  hosts: ["Hosts", "hosts", (status) => ["bad", status.hosts.unreachable, "unreachable"]],
  "drive-groups": ["Drive groups", "disks"],
  services: ["Services", "services"],
  configuration: ["Configuration", "configuration"],
  history: ["History", "history"],
  plan: ["Plan", "plan", (status) => ["warn", status.drifted, "to do"]],
  runs: ["Runs", "runs"],
};

let current;
const menu = h(
  "button.small",
  { type: "button", "aria-expanded": "false", onclick: () => (menu.ariaExpanded = menu.ariaExpanded === "false") },
  icon("menu"),
  "Menu",
);

export function markSection(address) {
  current = address;
  for (const link of document.querySelectorAll(".side nav a")) {
    link.ariaCurrent = link.getAttribute("href") === address ? "page" : null;
  }
  menu.ariaExpanded = false;
}

function count([tone, amount, words]) {
  return amount > 0 && h(`span.badge.tone-${tone}`, number(amount), h("span.unseen", ` ${words}`));
}

/** The pages that this site's kinds give. One whose name is no icon's gets a plain one. */
function kindLink({ name, title, attention }) {
  const href = to.page(name);
  const badge = h("span.count", count(["warn", attention, "to look at"]));
  return h("a", { href, "aria-current": href === current && "page" }, icon(name, "plain"), title, badge);
}

function navigation() {
  const links = Object.entries(SECTIONS).map(([name, [title, symbol, attention]]) => {
    const badge = attention && following(({ status }) => attention(status), count, "span.count");
    return h("a", { href: `#/${name}` }, icon(symbol), title, badge);
  });
  const drawKinds = (pages) => pages.map(kindLink);
  return h(
    "nav",
    { "aria-label": "Sections" },
    links,
    following(({ status }) => status.pages, drawKinds, "div.kinds"),
  );
}

function themeButton() {
  const chosen = document.documentElement.dataset;
  const label = h("span", capitalized(chosen.theme ?? THEMES[0]));
  function onclick() {
    chosen.theme = THEMES[(THEMES.indexOf(chosen.theme) + 1) % THEMES.length];
    label.textContent = capitalized(chosen.theme);
    try {
      localStorage.setItem("theme", chosen.theme);
    } catch {
      // Storage is switched off, so the choice lasts only for this visit.
    }
  }
  return h(
    "button.small",
    { type: "button", title: "Change the theme", onclick },
    icon("theme"),
    h("span.unseen", "Theme: "),
    label,
  );
}

function account() {
  const leave = action("button.small", [icon("leave"), "Log out"], async () => {
    await remove("/session");
    dropDrafts();
    backToLogin("");
  });
  return h(
    "div.account",
    h("div", h("strong", state.me.name), h("span.hint", state.me.role)),
    h("div.row", themeButton(), leave),
  );
}

export function outageBanner() {
  const retry = () => h("button.small", { type: "button", onclick: hurry }, "Try now");
  const draw = (outage) => {
    if (!outage) return null;
    const since = outage.since.toLocaleTimeString();
    return notice(
      "bad",
      "Connection lost",
      h("p", `What you see is from before ${since}. The console keeps trying. (${outage.detail})`),
      retry(),
    );
  };
  const banner = following(({ outage }) => outage, draw, "div.outage");
  banner.role = "alert";
  return banner;
}

export function shell(main) {
  const logo = h("img", { src: "console/entry/icon.svg", alt: "", width: 32, height: 32 });
  const brand = h("div.brand", logo, h("div", h("strong", "Moorage"), h("span.hint", state.me.site)), menu);
  const skip = h("button.skip", { type: "button", onclick: () => main.focus() }, "Skip to the content");
  return [
    h(
      "div.shell",
      h("header.side", skip, brand, h("div.drawer", h("div", searchButton(), navigation()), account())),
      h("div", outageBanner(), main),
    ),
    toasts,
  ];
}
