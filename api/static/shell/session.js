// Who is signed in. The page asks for a token only after the service has answered 401.

import { call, remove, url } from "../lib/api.js";
import { button, el, field, form, setText } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { disconnect, onStatus, station } from "../lib/events.js";

function signInForm() {
  const token = el("input", { type: "password", required: true, pattern: "[ -~]+", autocomplete: "off" });
  const refusal = el("p.bad", { "aria-live": "polite" });
  const signIn = async () => {
    try {
      await call(url("session"), { method: "POST", headers: { Authorization: `Bearer ${token.value.trim()}` } });
      location.reload();
    } catch (error) {
      refusal.textContent = sentence(error.message);
    }
  };
  return form(
    ".card.sign-in",
    signIn,
    el("h1", "Sign in"),
    el("p", "Open the link that the service printed when it started, or give a token."),
    el("p.hint", "On the service's PC, ", el("code", "ramanlive token show"), " prints one."),
    field("Token", token),
    refusal,
    el("button.primary", "Sign in"),
  );
}

export function askToSignIn() {
  disconnect();
  if (document.body.classList.contains("signed-out")) return;
  document.body.classList.add("signed-out");
  document.querySelector("main").replaceChildren(signInForm());
  document.querySelector("main input").focus();
}

export function sessionControls() {
  const name = el("span");
  const signOut = async () => {
    await remove("session");
    sessionStorage.clear();
    location.reload();
  };
  onStatus(() => {
    const { session } = station;
    document.body.classList.toggle("read-only", session.read_only);
    setText(name, `Signed in as ${session.name}${session.read_only ? " (read-only)" : ""}`);
  });
  return el("span.session.row", name, button(".quiet", "Sign out", signOut));
}
