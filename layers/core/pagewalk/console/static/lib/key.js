// The key that `pagewalk serve` asks for. It arrives in the URL's fragment and is kept for this tab only.

import { ask } from "../ui/dialog.js";
import { html } from "./html.js";

const STORED = "pagewalk.key";
let asking = null;

export const currentKey = () => sessionStorage.getItem(STORED) ?? "";

/** Returns whether the address held a key. */
export function takeKeyFromAddress() {
  const key = keyIn(location.hash);
  if (key === null) return false;
  sessionStorage.setItem(STORED, key);
  history.replaceState(null, "", "#/");
  const open = document.querySelector("dialog [name=key]");
  if (open) Object.assign(open, { value: key }).form.requestSubmit();
  return true;
}

/** Every call that is refused at the same time waits for one answer. */
export function askForKey() {
  asking ??= enterKey().finally(() => (asking = null));
  return asking;
}

async function enterKey() {
  const answer = await ask({
    title: "Enter the key",
    accept: "Unlock",
    dismissable: false,
    body: html`
      <p>Paste the key, or the whole address, that <code>pagewalk serve</code> printed when it started.</p>
      <label class="field"><span class="label">Key</span><input name="key" type="password" required autofocus /></label>
      ${currentKey() && html`<p class="problem" role="alert">The server did not accept that key.</p>`}
    `,
  });
  const typed = answer.get("key").trim();
  sessionStorage.setItem(STORED, keyIn(typed) ?? typed);
}

function keyIn(address) {
  const found = /#key=(.*)$/.exec(address);
  return found && new URLSearchParams(`key=${found[1].replaceAll("+", "%2B")}`).get("key");
}
