// One record in full, and all that has happened to it.

import { address } from "../lib/address.js";
import * as api from "../lib/api.js";
import { html, useState } from "../lib/html.js";
import { asText, isContainer, member } from "../lib/json.js";
import { useGet, useResource } from "../lib/resource.js";
import { linkTo, pathTo } from "../lib/source.js";
import { Dialog } from "../ui/dialog.js";
import { Icon } from "../ui/icons.js";
import { ChangeTable, Value } from "../ui/table.js";
import { Button, Loaded } from "../ui/widgets.js";
import { filterLink } from "./facets.js";

const AT_A_TIME = 20;

export function RecordDialog({ source, id }) {
  const { asOf } = address.view;
  const found = useGet(`/${source.id}/records`, { recordId: id, asOf });
  const filterable = address.path === pathTo(source.id, "records");
  function values({ records: [record], columns }) {
    if (!record) return html`<p>The dataset ${asOf ? "had" : "has"} no record with the id <code>${id}</code>.</p>`;
    const names = ["_id", ...columns.map(({ name }) => name)];
    const entry = (name) => html`<${Entry} name=${name} value=${member(record, name)} filterable=${filterable} />`;
    return html`<dl class="record">${names.map(entry)}</dl>`;
  }
  return html`
    <${Dialog} title="Record" wide onClose=${() => address.replace(address.with({ record: null }))}>
      <${Loaded} resource=${found} show=${values} />
      <h3>Its history</h3>
      <${History} source=${source} id=${id} />
    <//>
  `;
}

function Entry({ name, value = null, filterable }) {
  const listed = Array.isArray(value) && value.length > 0;
  function part(each) {
    const label = `Show the records with ${listed ? `${asText(each)} in` : "this"} ${name}`;
    const href = filterLink(name, isContainer(each) ? null : each, true); // an empty list is no value
    return html`
      <span><${Value} value=${listed ? [each] : each} whole /></span>
      ${filterable && name !== "_id" && html`
        <a class="button quiet square" href=${href} aria-label=${label} title=${label}><${Icon} name="filter" /></a>
      `}
    `;
  }
  return html`<dt>${name}</dt><dd>${(listed ? value : [value]).map(part)}</dd>`;
}

function History({ source, id }) {
  const [wanted, setWanted] = useState(AT_A_TIME);
  const load = () => api.getChanges(`/${source.id}/history`, { recordId: id, limit: wanted });
  const history = useResource(`history ${source.id} ${wanted} ${id}`, load);
  const runLink = (run) => linkTo(source.id, "changes", { run });
  const older = html`
    <${Button} kind="small" busy=${history.stale} onClick=${() => setWanted(wanted * 2)}>Show older<//>
  `;
  const show = ({ changes, next, cut }) => html`
    ${
      changes.length
        ? html`<${ChangeTable} label="The record's history" changes=${changes} runLink=${runLink} ids=${false} />`
        : html`<p class="muted">No run that is kept has changed it.</p>`
    }
    ${next && html`<div class="buttons">${older}</div>`}
    ${cut && html`<p class="hint">Earlier changes are no longer kept.</p>`}
  `;
  return html`<${Loaded} resource=${history} show=${show} />`;
}
