// The editor of one source, new or stored: its settings, with the preview beside them.

import { address } from "../lib/address.js";
import { html, useLayoutEffect } from "../lib/html.js";
import { useGet } from "../lib/resource.js";
import { Card, Empty, Fold, Loaded, Notice } from "../ui/widgets.js";
import { Text, trim } from "./controls.js";
import { Drafter } from "./drafter.js";
import { notesAt, showSetting } from "./notes.js";
import { PreviewCard } from "./preview.js";
import { RequestBar } from "./request.js";
import { SaveBar } from "./saving.js";
import { Sections } from "./sections.js";

const MODES = { api: "API", catalog: "Catalog URL", file: "File upload" };

export function Editor({ form, refresh }) {
  const forms = useGet("/forms");
  form.forms = forms.data;
  return html`<${Loaded} resource=${forms} show=${() => html`<${Workbench} form=${form} refresh=${refresh} />`} />`;
}

function Workbench({ form, refresh }) {
  const { setting } = address.view;
  useLayoutEffect(() => void (form.stored && form.checkSoon()), []);
  useLayoutEffect(() => void (setting && showSetting(form, setting)), [setting]);
  const general = notesAt(form.at());
  const switched = form.stored && form.mode !== form.storedMode;
  const drafting = "Pagewalk makes a few calls, finds the records, id and paging, and fills in the settings below.";
  const commented = form.isJson5 && !form.locked;
  return html`
    ${!form.stored && html`
      <${Card} title="Start from a URL or a curl command" note=${drafting}><${Drafter} form=${form} /><//>
    `}
    <div class="workbench" inert=${form.frozen}>
      <section class=${form.manifest.typed?.error ? "card unread" : "card"} aria-label="Settings">
        ${general && html`<${Notice} tone="bad">${general}<//>`}
        <div class="editor-head"><${Name} form=${form} /><${Kinds} form=${form} /></div>
        ${switched && html`
          <${Notice} tone="warn">Saving replaces this source's ${MODES[form.storedMode]} settings.<//>
        `}
        ${form.mode !== "file" && html`<${RequestBar} form=${form} />`}
        <${Sections} key=${form.mode} form=${form} />
        ${commented && html`
          <${Notice} tone="plain">An edit outside its text rewrites the manifest as JSON, without its comments.<//>
        `}
        ${form.warnings.map((warning) => html`<${Notice} tone="warn">${warning}<//>`)}
        ${form.stored && form.mode === "api" && html`
          <${Fold} title="Draft again from a URL or a curl command"><${Drafter} form=${form} /><//>
        `}
      </section>
      ${form.mode === "file" ? html`<${NoPreview} form=${form} />` : html`<${PreviewCard} form=${form} />`}
    </div>
    <${SaveBar} form=${form} refresh=${refresh} />
  `;
}

function Name({ form }) {
  const name = form.at("name");
  function changed(before) {
    const inManifest = form.manifest.at("name");
    const follows = !inManifest.value || inManifest.value === before;
    if (form.manifest.value && follows && !form.locked) inManifest.set(name.value ?? "");
  }
  return html`<${Text} place=${name} label="Source name" required read=${trim} changed=${changed} />`;
}

function Kinds({ form }) {
  const option = ([mode, label]) => html`
    <label>
      <input type="radio" name="mode" checked=${form.mode === mode} onChange=${() => (form.mode = mode)} />${label}
    </label>
  `;
  const options = Object.entries(MODES).map(option);
  return html`<div class="segments" role="radiogroup" aria-label="Kind of source">${options}</div>`;
}

function NoPreview({ form }) {
  const where = form.storedMode === "file" ? "under Runs" : "once it is saved";
  const text = `Upload JSON or JSON Lines files, gzipped or not, ${where}. Each upload is a run.`;
  return html`<div class="card preview"><${Empty} title="A file source has no preview" text=${text} /></div>`;
}
