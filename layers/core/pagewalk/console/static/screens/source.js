// One source: its heading and tabs. Edits survive a look at the other tabs.

import { Editor } from "../editor/editor.js";
import { useForm } from "../editor/form.js";
import { address } from "../lib/address.js";
import { capital } from "../lib/format.js";
import { html } from "../lib/html.js";
import { useResource } from "../lib/resource.js";
import { loadSource, origin, pace, pathTo } from "../lib/source.js";
import { Empty, Loaded, useTitle } from "../ui/widgets.js";
import { SourceActions } from "./actions.js";
import { Changes } from "./changes.js";
import { RecordDialog } from "./record.js";
import { Records } from "./records.js";
import { Runs } from "./runs.js";

const TABS = { runs: Runs, records: Records, changes: Changes, settings: Editor };

const Title = ({ children }) =>
  html`<div class="title"><a class="back" href=${address.backTo("/")}>Sources</a><h1>${children}</h1></div>`;

export function NewSource() {
  const form = useForm(null);
  useTitle("New source");
  return html`
    <${Title}>New source<//>
    <${Editor} form=${form} />
  `;
}

export function Source({ id, tab }) {
  const resource = useResource(`source ${id}`, () => loadSource(id), { pause: pace });
  useTitle(`${resource.data?.name ?? "Source"} · ${capital(tab)}`);
  const show = (source) => html`<${Page} source=${source} tab=${tab} refresh=${resource.refresh} />`;
  // Edits that are not saved stay on show, to be copied.
  if (resource.error?.status !== 404 || address.unsaved) return html`<${Loaded} resource=${resource} show=${show} />`;
  return html`
    <h1 class="unseen">Not found</h1>
    <${Empty} title="There is no such source" text="It may have been deleted.">
      <a class="button" href="#/">See all sources</a>
    <//>
  `;
}

function Page({ source, tab, refresh }) {
  const form = useForm(source);
  const { record } = address.view;
  function onDeleted() {
    address.mayLeave = null;
    address.replace(address.backTo("/"));
  }
  const link = (name) => html`
    <a href=${address.backTo(pathTo(source.id, name))} aria-current=${name === tab ? "page" : null}>
      ${capital(name)}${name === "settings" && form.dirty && html`<span class="tally">unsaved</span>`}
    </a>
  `;
  return html`
    <div class="page-head">
      <div>
        <${Title}>${source.name}<//>
        <p class="muted clipped">${source.description || origin(source)}</p>
      </div>
      <${SourceActions} source=${source} refresh=${refresh} kind="primary" onDeleted=${onDeleted} />
    </div>
    <nav class="tabs" aria-label="This source">${Object.keys(TABS).map(link)}</nav>
    <${TABS[tab]} source=${source} form=${form} refresh=${refresh} />
    ${record && html`<${RecordDialog} key=${record} source=${source} id=${record} />`}
  `;
}
