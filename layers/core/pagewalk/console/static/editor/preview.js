// Tries the source as it stands, and shows the findings, the rows and the raw reply beside the settings.

import * as api from "../lib/api.js";
import { plural } from "../lib/format.js";
import { html } from "../lib/html.js";
import { isObject, parse } from "../lib/json.js";
import { sourcePath } from "../lib/source.js";
import { RecordTable } from "../ui/table.js";
import { Badge, Button, Card, Empty, Notice, Scroller } from "../ui/widgets.js";
import { locate, showSetting, submit } from "./notes.js";
import { Picker } from "./picking.js";
import { ReplyTree } from "./reply-tree.js";

const TONES = { error: "bad", warning: "warn", note: "plain" };

export class Preview {
  result = null;
  #call = null;
  #tried;

  constructor(form) {
    this.form = form;
  }

  get busy() {
    return Boolean(this.#call);
  }

  get stale() {
    return Boolean(this.result) && this.#tried !== connectionOf(this.form);
  }

  /** The first error that the settings as they stand have met. */
  get error() {
    return !this.stale && this.result?.findings.find(({ level }) => level === "error");
  }

  pathOf(finding) {
    return finding.path && sourcePath(finding.path, this.form.mode === "catalog");
  }

  cancel() {
    this.#call?.abort();
  }

  async send() {
    if (this.busy) return;
    const { form } = this;
    const { signal } = (this.#call = new AbortController());
    form.changed();
    try {
      let tried;
      const result = await submit(form, (body) => {
        tried = connectionOf(form);
        return api.post("/preview", trial(body, form.stored?.name), { signal });
      });
      if (result) await this.#show(result, tried);
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      this.#call = null;
      form.changed();
    }
  }

  async #show(result, tried) {
    const { form } = this;
    const read = (text) => (text ? parse(text) : undefined);
    this.result = { ...result, reply: read(result.reply), replyTypes: read(result.replyTypes) };
    this.#tried = tried;
    const marked = result.findings.filter((finding) => this.pathOf(finding) && finding.level !== "note");
    form.update({ findings: locate(marked.map((finding) => ({ ...finding, path: this.pathOf(finding) }))) });
    const [gravest] = form.findings;
    // Someone who is working in the text is left there.
    if (gravest && form.section !== "Manifest") await showSetting(form, gravest.anchor, false);
    else document.querySelector(".preview")?.scrollIntoView({ block: "nearest" });
  }
}

/**
 * A connection can be tried before the source has a name, or a finished schedule and destinations.
 * Its calls are counted by name, so a name that is still being typed is not the one to send.
 */
function trial({ schedule, destinations, ...body }, name = "preview") {
  const { jsonApiManifest: manifest } = body;
  return { ...body, name, jsonApiManifest: isObject(manifest) ? { ...manifest, name } : manifest };
}

function connectionOf({ source, secrets }) {
  return JSON.stringify([{ ...source.jsonApiManifest, name: null }, source.catalogUrl, [...secrets.typed]]);
}

export const SendButton = ({ form: { preview }, ...props }) =>
  html`<${Button} busy=${preview.busy} onClick=${() => void preview.send()} ...${props} />`;

export function PreviewCard({ form }) {
  const { preview } = form;
  const { result, busy, stale } = preview;
  const summary = result && `${plural(result.fetched, "record")} in ${plural(result.calls, "call")}.`;
  const words = busy ? "Calling the API…" : stale ? "The settings have changed since." : summary;
  const actions = html`
    ${busy && html`<${Button} kind="small" onClick=${() => preview.cancel()}>Stop waiting<//>`}
    ${result && html`<${SendButton} form=${form} kind=${stale ? "small primary" : "small"}>Send again<//>`}
  `;
  const idle = "Send fetches up to two pages and publishes nothing. Its calls count against the budget.";
  return html`
    <${Card} title="Preview" kind="preview" note=${html`<span role="status">${words}</span>`} actions=${actions}>
      ${result ? html`<${Result} form=${form} ...${result} />` : html`<${Empty} title="No preview yet" text=${idle} />`}
    <//>
  `;
}

function Result({ form, findings, estimate, columns, rows, reply, replyTypes, replyCut, pages, failedCall }) {
  const picker = form.mode === "api" && !form.locked && new Picker(form, reply, replyTypes);
  const pane = (title, hint, body) =>
    html`<div class="pane"><header><h3>${title}</h3><span class="hint">${hint}</span></header>${body}</div>`;
  const table = html`<${RecordTable} label="Preview rows" columns=${columns} records=${rows} />`;
  const tree = html`
    <${Scroller} label="Reply">
      <${ReplyTree} reply=${reply} cut=${replyCut} picker=${picker} />
      ${replyCut && html`<p class="hint">Long lists and texts are shortened here.</p>`}
    <//>
  `;
  return html`
    <${Findings} form=${form} findings=${findings} estimate=${estimate} />
    ${rows.length > 0 && pane("Rows", `The first ${rows.length}`, table)}
    ${reply !== undefined && pane("Reply", picker && "Click a value to add it as a field", tree)}
    <div>${pages.map((page) => call(page, "good"))}${failedCall && call(failedCall, "bad")}</div>
  `;
}

function Findings({ form, findings, estimate }) {
  function finding(each) {
    const show = () => void showSetting(form, form.preview.pathOf(each));
    const cause =
      form.preview.pathOf(each) &&
      html`<${Button} kind="link" aria-label="Go to ${each.path}" onClick=${show}><code>${each.path}</code><//>`;
    return html`<${Notice} tone=${TONES[each.level]}>${cause} ${each.message}<//>`;
  }
  const fine = findings.every(({ level }) => level === "note") && !form.preview.stale;
  return html`
    <div class="stack tight" role="group" aria-label="Findings">
      ${fine && html`<${Notice} tone="good">Nothing looks wrong.<//>`}${findings.map(finding)}
      ${estimate && html`<p><strong>A full walk: </strong>${estimate.message}</p>`}
    </div>
  `;
}

function call({ method, url, status, token, headers, body }, tone) {
  const sent = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
  return html`
    <details class="call">
      <summary>
        <${Badge} tone=${tone}>${status ?? "No reply"}<//>
        ${token && html`<${Badge} tone="plain">${token === "cached" ? "Token cached" : "New token"}<//>`}
        <code>${method} ${url}</code>
      </summary>
      <pre>${[...sent, ...(body ? ["", body] : [])].join("\n")}</pre>
    </details>
  `;
}
