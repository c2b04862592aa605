// Fills in a name and its secret from a Basic header. The header itself never enters the source.

import { html, useState } from "../lib/html.js";
import { Button, Fold } from "../ui/widgets.js";
import { PLAIN } from "./controls.js";
import { setCredential } from "./secrets.js";

const PAIRS = [
  ["clientId", "clientSecret"],
  ["username", "password"],
];

/** It shows only where the `settings` have such a pair. */
export function BasicPaste({ place, settings }) {
  const [{ text, failed }, setState] = useState({ text: "" });
  const pair = PAIRS.find((keys) => keys.every((key) => settings.some((setting) => setting.key === key)));
  if (!pair) return null;
  function decode() {
    const [name, secret] = readBasic(text) ?? [];
    if (name === undefined) return setState({ text, failed: true });
    place.at(pair[0]).set(name);
    setCredential(place.at(pair[1]), secret);
    setState({ text: "" });
  }
  return html`
    <${Fold} title="Paste a Basic header">
      <div class="joined">
        <input class="code" ...${PLAIN} aria-label="Basic header" placeholder="Authorization: Basic …" value=${text}
          onInput=${({ target }) => setState({ text: target.value })}
          onKeyDown=${({ key }) => key === "Enter" && decode()} />
        <${Button} onClick=${decode}>Decode<//>
      </div>
      ${failed && html`<p class="problem" role="alert">That is not Basic and a name:password in Base64.</p>`}
      <p class="hint">It is decoded in this page and sent nowhere.</p>
    <//>
  `;
}

function readBasic(header) {
  const encoded = /([\w+/]+=*)["'\s]*$/.exec(header)?.[1] ?? "";
  try {
    const bytes = Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0));
    return /^([^:]*):(.*)$/s.exec(new TextDecoder("utf-8", { fatal: true }).decode(bytes))?.slice(1);
  } catch {
    return null;
  }
}
