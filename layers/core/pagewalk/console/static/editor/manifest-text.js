// The manifest as text with line numbers, in step with the form both ways.

import { focus, html } from "../lib/html.js";
import { isObject } from "../lib/json.js";
import { Button } from "../ui/widgets.js";
import { PLAIN, typeJson } from "./controls.js";
import { notesAt } from "./notes.js";

export function ManifestText({ form }) {
  const { manifest, manifestText: text } = form;
  const { error, lastValid } = manifest.typed ?? {};
  const notes = notesAt(manifest);
  const lines = text.split("\n");
  const wrong = [...(error ?? "").matchAll(/\bline (\d+)/g)].map(([, line]) => Number(line));
  function take(value) {
    if (!isObject(value)) throw new Error("A manifest is an object, in braces.");
    const renamed = typeof value.name === "string" && value.name !== manifest.at("name").value;
    manifest.set(value);
    if (renamed) form.at("name").set(value.name);
  }
  function revert() {
    manifest.forgetTyping();
    manifest.remember(lastValid ?? form.manifestText);
    focus(`#${manifest.id}`);
  }
  function goTo(line) {
    const box = document.getElementById(manifest.id);
    const start = lines.slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, 0);
    box.focus({ preventScroll: true });
    box.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
    document.getElementById(`line-${line}`)?.scrollIntoView({ block: "center" });
  }
  const number = (_, at) =>
    wrong.includes(at + 1) ? html`<mark id="line-${at + 1}">${at + 1}</mark>${"\n"}` : `${at + 1}\n`;
  const remedies = html`
    <div class="buttons">
      ${wrong.map((line) => html`<${Button} kind="small" onClick=${() => goTo(line)}>Go to line ${line}<//>`)}
      <${Button} kind="small" onClick=${revert}>Go back to the last valid text<//>
    </div>
  `;
  return html`
    <div class="field manifest-text" data-path=${manifest.path}>
      <label class="label" for=${manifest.id}>Manifest text</label>
      <p class="hint">JSON or JSON5. Edit here or in the other sections.</p>
      <div class="numbered">
        <pre aria-hidden="true">${lines.map(number)}</pre>
        <textarea class="code" ...${PLAIN} id=${manifest.id} wrap="off" rows=${lines.length + 1} value=${text}
          aria-invalid=${notes ? true : null} aria-describedby=${notes ? `${manifest.id}-notes` : null}
          onInput=${({ target }) => typeJson(manifest, target.value, take)} />
      </div>
      ${notes && html`<div class="stack tight pinned">${notes}${error && remedies}</div>`}
    </div>
  `;
}
