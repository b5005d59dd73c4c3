// The sign-in page.

import * as api from "../server/api.js";
import { session } from "../server/session.js";
import { field, input } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { form, submitButton } from "../ui/form.js";
import { brand } from "./shell.js";

const UNREVOKED =
  "This tab has forgotten your session, but the server could not revoke it. " +
  "It ends within 12 hours, or when the key is rotated.";

export function signInView(onSignedIn) {
  const secret = input({ type: "password", required: true, autocomplete: "current-password" });

  async function signIn() {
    const typed = secret.value.trim();
    if (!/^[ -~]+$/.test(typed))
      throw new Error("A secret has only ASCII letters, digits and signs.");
    session.begin((await api.signIn(typed)).token);
    await onSignedIn();
  }

  const hint = [
    "The server printed one when it first started. ",
    h("code", {}, "holdall key create"),
    " makes more.",
  ];
  document.title = "Sign in · holdall";
  return h(
    "main.sign-in",
    {},
    brand(),
    h(
      "div.card",
      {},
      h("h1", {}, "Sign in"),
      h("p.summary", {}, session.expired ? "Your session has ended." : `to ${location.host}`),
      session.unrevoked && h("p.summary", { role: "alert" }, UNREVOKED),
      form(field("Secret key", secret, hint), submitButton("Sign in"), signIn),
    ),
  );
}
