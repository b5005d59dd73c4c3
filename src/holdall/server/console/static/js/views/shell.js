// What surrounds every view: the navigation, the user, the uploads and the toasts.

import * as api from "../server/api.js";
import { session } from "../server/session.js";
import { button, iconButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { loading } from "../ui/states.js";
import { switchTheme } from "../ui/theme.js";
import { toasts } from "../ui/toast.js";
import { discardChanges, mayLeave } from "../ui/unsaved.js";
import { bookmarks } from "../uploads/bookmarks.js";
import { createTray } from "../uploads/tray.js";

const SECTIONS = [
  { section: "buckets", label: "Buckets", glyph: "bucket", shown: () => true },
  { section: "keys", label: "Keys", glyph: "key", shown: (key) => key.admin },
  { section: "history", label: "History", glyph: "audit", shown: (key) => key.admin },
  {
    section: "activity",
    label: "Activity",
    glyph: "activity",
    shown: (key) => key.admin || key.metrics,
  },
  { section: "status", label: "Status", glyph: "shield", shown: (key) => key.admin },
];

export function brand() {
  return h("a.brand", { href: "#/buckets" }, h("img", { src: "icon.svg", alt: "" }), "holdall");
}

export function createShell() {
  const { key, version } = session.identity;
  const links = SECTIONS.filter(({ shown }) => shown(key)).map(({ section, label, glyph }) =>
    h("a", { href: `#/${section}` }, icon(glyph), label),
  );
  const main = h("main.view", {}, loading());
  const focusView = () => main.querySelector("h1")?.focus({ preventScroll: true });
  const user = h(
    "div.user",
    {},
    h("p", {}, h("strong", { title: key.id }, key.name), h("span", {}, `holdall ${version}`)),
    iconButton("theme", "Switch between light and dark", switchTheme),
    iconButton("signOut", "Sign out", signOut),
  );
  const skip = button("Skip to content", focusView, { tone: "skip" });
  const nav = h("nav", { "aria-label": "Sections" }, links);
  const sidebar = h("aside.sidebar", {}, brand(), nav, user);

  document.addEventListener("keydown", jumpToSearch);
  // A file dropped where nothing takes it would replace the page.
  for (const type of ["dragover", "drop"])
    addEventListener(type, (event) => event.preventDefault());

  return {
    elements: [skip, h("div.frame", {}, sidebar, main, createTray()), toasts],

    leave(section) {
      main.inert = true;
      for (const link of links) link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
    },

    show(content) {
      main.inert = false;
      main.replaceChildren(content);
      document.title = `${main.querySelector("h1")?.textContent ?? "Error"} · holdall`;
      main.scrollTo(0, 0);
      focusView();
    },
  };
}

async function signOut() {
  if (!(await mayLeave())) return;
  discardChanges();
  bookmarks.dropAll();
  history.replaceState(null, "", location.pathname);
  // Whatever the server says, this tab forgets the token.
  const isRevoked = await api.signOut(session.token).then(
    () => true,
    (error) => error.status === 401,
  );
  session.end({ unrevoked: !isRevoked });
}

function jumpToSearch(event) {
  if (event.key !== "/" || event.target.closest("input:not([type=checkbox]), dialog")) return;
  event.preventDefault();
  document.querySelector("input[type=search]")?.focus();
}
