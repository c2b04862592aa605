// Turns a pasted URL or curl command into a request, its paging and its fields. The other settings stay.

import * as api from "../lib/api.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/html.js";
import { ask, confirmLoss } from "../ui/dialog.js";
import { Button, Notice } from "../ui/widgets.js";
import { PLAIN } from "./controls.js";
import { isRead } from "./notes.js";

export function Drafter({ form }) {
  const [text, setText] = useState("");
  const [{ busy, notes, failure }, setState] = useState({});
  const call = useRef();
  useLayoutEffect(() => () => call.current?.abort(), []);

  async function draft() {
    if (busy || !text.trim() || !(await isRead(form))) return;
    const { signal } = (call.current = new AbortController());
    setState({ busy: true });
    try {
      const notes = await draftInto(form, text, signal);
      setState({ notes });
      if (notes) setText(""); // it may hold credentials
    } catch (error) {
      setState({ failure: error.status && error.message });
      if (!error.status && !signal.aborted) throw error;
    }
  }
  function onKeyDown(event) {
    if (event.key !== "Enter" || event.shiftKey || text.trimEnd().endsWith("\\")) return;
    event.preventDefault();
    draft();
  }
  return html`
    <div class="joined">
      <textarea class="code" ...${PLAIN} aria-label="URL or curl command" placeholder="https://… or curl …"
        rows=${Math.min(text.split("\n").length, 8)} value=${text}
        onInput=${({ target }) => setText(target.value)} onKeyDown=${onKeyDown} />
      <${Button} kind="primary" busy=${busy} onClick=${() => void draft()}>Draft<//>
      ${busy && html`<${Button} onClick=${() => call.current.abort()}>Stop waiting<//>`}
    </div>
    ${failure && html`<${Notice} tone="bad">${failure}<//>`}
    ${
      notes &&
      html`
      <${Notice} tone="good">
        <p role="status">Drafted. Check the settings, then Send.</p>
        <ul>${notes.map((note) => html`<li>${note}</li>`)}</ul>
      <//>
    `
    }
  `;
}

/** Gives the draft's notes, or null if the user would not have it. */
async function draftInto(form, text, signal) {
  const before = form.manifestText;
  const asked = { text, source: form.body() };
  let drafted = await api.post("/draft", asked, { signal });
  if (drafted.needsConfirmation && (await confirmReading())) {
    drafted = await api.post("/draft", { ...asked, readOnly: true }, { signal });
  }
  const { manifest, secrets, notes, replaced } = drafted;
  const editedSince = before !== form.manifestText || form.unread;
  const body = html`
    ${
      replaced.length > 0 &&
      html`
      <p>The draft changes these settings. All the others stay as they are.</p>
      <ul>${replaced.map((path) => html`<li><code>${path}</code></li>`)}</ul>
    `
    }
    ${editedSince && html`<p>It undoes what you changed while it was being made.</p>`}
  `;
  if ((replaced.length || editedSince) && !(await confirmLoss("Use the draft?", body, "Use the draft"))) return null;
  form.mode = "api";
  form.manifest.forgetTyping();
  form.source.name ||= manifest.name;
  form.manifest.set({ ...manifest, name: form.manifest.at("name").value || form.source.name });
  for (const [name, value] of Object.entries(secrets)) form.secrets.type(name, value);
  return notes;
}

function confirmReading() {
  const body = html`<p>Pagewalk sends a POST only to a search or query endpoint, where it changes nothing.</p>`;
  return ask({ title: "Does this POST only read?", body, accept: "It only reads", cancel: "Do not send it" });
}
