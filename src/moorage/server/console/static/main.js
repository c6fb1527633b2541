// Starts the console, and shows the page that the address names.

import { here, to } from "./lib/address.js";
import { fill, h } from "./lib/dom.js";
import { follow, news, state } from "./lib/state.js";
import { componentPage, configurationPage } from "./pages/configuration.js";
import { driveGroupPage, driveGroupsPage } from "./pages/drive-groups.js";
import { historyPage, revisionPage } from "./pages/history.js";
import { hostPage } from "./pages/host.js";
import { hostsPage } from "./pages/hosts.js";
import { kindPage } from "./pages/of-kinds.js";
import { overviewPage } from "./pages/overview.js";
import { planPage, savedPlanPage } from "./pages/plan.js";
import { runPage, runsPage } from "./pages/runs.js";
import { servicePage, servicesPage } from "./pages/services.js";
import { settingPage } from "./pages/setting.js";
import { markSection, outageBanner, shell } from "./shell.js";
import { card, empty, heading, loading } from "./widgets/parts.js";

/** By the path's first segment, and then by how many follow it. */
const PAGES = new Map([
  ["", [overviewPage]],
  ["hosts", [hostsPage, hostPage]],
  ["drive-groups", [driveGroupsPage, driveGroupPage]],
  ["services", [servicesPage, null, servicePage]],
  ["pages", [null, kindPage]],
  ["configuration", [configurationPage, componentPage, settingPage]],
  ["history", [historyPage, revisionPage]],
  ["plan", [planPage, savedPlanPage]],
  ["runs", [runsPage, runPage]],
]);

const main = h("main", { tabindex: -1 });

function missingPage() {
  const home = h("a.button", { href: "#/" }, "Go to the overview");
  return [heading("Not found"), card(null, empty("search", "There is no such page", "Check the address.", home))];
}

function segments() {
  try {
    return here().path.split("/").filter(Boolean).map(decodeURIComponent);
  } catch {
    return [null];
  }
}

function show() {
  const [section = "", ...names] = segments();
  const page = PAGES.get(section)?.[names.length] ?? missingPage;
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  markSection(section === "pages" ? to.page(names[0]) : `#/${section}`);
  fill(main, page(...names));
}

function begin() {
  if (!state.me) return;
  news.removeEventListener("change", begin);
  fill(document.body, shell(main));
  show();
  addEventListener("hashchange", () => {
    show();
    scrollTo(0, 0);
    main.querySelector("h1").focus({ preventScroll: true });
  });
}

fill(document.body, outageBanner(), loading());
news.addEventListener("change", begin);
follow();
