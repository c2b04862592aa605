// Turns a pasted URL or curl command into a request, its paging and its fields. The other settings stay.

import * as api from "../lib/api.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/html.js";
import { asText, member } from "../lib/json.js";
import { ask } from "../ui/dialog.js";
import { Differences } from "../ui/table.js";
import { Button, Notice } from "../ui/widgets.js";
import { PLAIN } from "./controls.js";
import { isRead } from "./notes.js";
import { stepsOf } from "./paths.js";
import { secretsIn } from "./secrets.js";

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
    ${notes && html`
      <${Notice} tone="good">
        <p role="status">Drafted. Check the settings, then Send.</p>
        <ul>${notes.map((note) => html`<li>${note}</li>`)}</ul>
      <//>
    `}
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
  // Nothing else would stop the next Send from taking what was typed for one API to another.
  const [from, to] = [form.manifest.at("request", "url").value, manifest.request.url].map(originOf);
  const typed = secretsIn(form.manifest.value).filter((name) => form.secrets.typed.has(name) && !(name in secrets));
  const forgotten = from && from !== to ? [...new Set(typed)] : [];
  const body = html`
    ${replaced.length > 0 && html`
      <p>The draft changes these settings. The others that you have set stay as they are.</p>
      <${Differences} before=${valuesAt(replaced, form.manifest.value)} record=${valuesAt(replaced, manifest)} />
    `}
    ${forgotten.length > 0 && html`<p>It is for another origin, so ${forgotten.join(", ")} must be typed again.</p>`}
    ${editedSince && html`<p>It undoes what you changed while it was being made.</p>`}
  `;
  const question = { title: "Use the draft?", accept: "Use the draft", cancel: "Cancel", danger: true, wide: true };
  if ((replaced.length || forgotten.length || editedSince) && !(await ask({ ...question, body }))) return null;
  forgotten.forEach((name) => form.secrets.type(name, ""));
  form.mode = "api";
  form.manifest.forgetTyping();
  form.source.name ||= manifest.name;
  form.manifest.set({ ...manifest, name: form.manifest.at("name").value || form.source.name });
  for (const [name, value] of Object.entries(secrets)) form.secrets.type(name, value);
  return notes;
}

const originOf = (url) => /^\s*(\w+:\/\/[^/?#]*)/.exec(asText(url))?.[1].toLowerCase();

function valuesAt(paths, manifest) {
  return Object.fromEntries(paths.map((path) => [path, stepsOf(path).reduce(member, manifest)]));
}

function confirmReading() {
  const body = html`<p>Pagewalk sends a POST only to a search or query endpoint, where it changes nothing.</p>`;
  return ask({ title: "Does this POST only read?", body, accept: "It only reads", cancel: "Do not send it" });
}
