// The dataset, now or as a run left it: a page of the rows that fit a search and a filter, and downloads.

import { address, hrefOf } from "../lib/address.js";
import * as api from "../lib/api.js";
import { saveFile } from "../lib/files.js";
import { count, percent, plural, runName } from "../lib/format.js";
import { html, useState } from "../lib/html.js";
import { useGet } from "../lib/resource.js";
import { sleep } from "../lib/store.js";
import { Icon } from "../ui/icons.js";
import { ColumnName, RecordTable } from "../ui/table.js";
import { Bar, Button, Card, Empty, Loaded, Menu, Notice, SearchBox } from "../ui/widgets.js";
import { MainButton } from "./actions.js";
import { ActiveFilters, Facets } from "./facets.js";
import { FIRST_PAGE, Pager, usePage } from "./pager.js";
import { restore } from "./restore.js";

const FORMATS = { csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet" };

export function Records({ source, refresh }) {
  const { q, filter, sort, order, asOf, cursor } = address.view;
  const latest = source.status.lastRun?.version ?? 0;
  const query = { q, filter, sort, order, asOf };
  // Rows never change under someone who is reading them, so only the first ones come unasked.
  const pages = usePage(`/${source.id}/records`, query, api.get, { mark: source.status.records > 0 });
  const outdated = !asOf && !pages.stale && pages.data?.version < latest;
  const showLatest = () => (cursor ? address.go(address.with(FIRST_PAGE)) : pages.refresh());
  const empty = pages.data?.total === 0;
  return html`
    ${asOf && pages.data && html`<${PastVersion} source=${source} refresh=${refresh} page=${pages.data} />`}
    ${outdated && html`
      <${Notice} tone="plain" actions=${html`<${Button} onClick=${showLatest}>Show the latest<//>`}>
        A run has changed the records.
      <//>
    `}
    ${
      empty
        ? html`<${NoRecords} source=${source} refresh=${refresh} />`
        : html`<${Dataset} id=${source.id} pages=${pages} />`
    }
  `;
}

function PastVersion({ source, refresh, page }) {
  const { asOf } = address.view;
  const isCurrent = page.version === source.status.lastRun?.version;
  const actions = html`
    <a class="button" href=${address.with({ asOf: null, ...FIRST_PAGE })}>Show the latest</a>
    ${!isCurrent && html`<${Button} onClick=${() => restore(source, asOf).finally(refresh)}>Restore…<//>`}
  `;
  const then = /^\d{8}/.test(asOf) ? `${runName(asOf).toLowerCase()} left them` : `they were at ${asOf}`;
  return html`
    <${Notice} tone=${isCurrent ? "plain" : "warn"} actions=${actions}>
      These are the records as ${then}.${isCurrent && " No run has changed them since."}
    <//>
  `;
}

function NoRecords({ source, refresh }) {
  const text = source.status.lastRun ? "No run has left any. Runs says why." : "They appear after the first run.";
  const run = html`<${MainButton} source=${source} refresh=${refresh} />`;
  return html`<div class="card"><${Empty} title="No records yet" text=${text}>${run}<//></div>`;
}

/** The search and the filter stay on show when the API refuses them, so that they can be mended. */
function Dataset({ id, pages }) {
  const { matched, total, facets, facetSizes } = pages.data ?? {};
  const size = total && `${matched < total ? `${count(matched)} of ` : ""}${plural(total, "record")}`;
  const onSearch = (q) => address.replace(address.with({ q, ...FIRST_PAGE }));
  const actions = html`
    <${SearchBox} label="Search the records" value=${address.view.q} onSearch=${onSearch} />
    <${Lookup} />
    <${Download} id=${id} />
  `;
  const plain = hrefOf(address.path);
  const startOver = address.href !== plain && html`<a class="button" href=${plain}>Show all the latest records</a>`;
  const show = (page) => html`
    ${
      page.records.length
        ? html`<${Rows} id=${id} page=${page} />`
        : html`<${Empty} title="No record fits" text="Each word of a search must be somewhere in the record." />`
    }
    <${Pager} pages=${pages} length=${page.records.length} total=${matched} />
  `;
  return html`
    <div class="dataset" aria-busy=${pages.stale}>
      <${Card} title=${size ?? "Records"} actions=${actions}>
        <${ActiveFilters} />
        <${Loaded} resource=${pages} show=${show} otherwise=${startOver} />
      <//>
      ${facets && html`<${Facets} facets=${facets} sizes=${facetSizes} />`}
    </div>
  `;
}

function Rows({ id, page: { columns, records, version, key } }) {
  const { sort, order, asOf } = address.view;
  const { data: fullness } = useGet(`/${id}/columns`, { asOf }, { mark: version });
  function heading(column) {
    const { name } = column;
    const direction = sort === name && (order === "desc" ? "descending" : "ascending");
    const next =
      direction === "descending" ? { sort: null, order: null } : { sort: name, order: direction ? "desc" : null };
    const counted = fullness?.version === version && fullness.columns.find((each) => each.name === name);
    const children = html`
      <a href=${address.with({ ...next, ...FIRST_PAGE })} aria-label="Sort by ${name}">
        <${ColumnName} ...${column} />${direction && html`<${Icon} name=${order === "desc" ? "down" : "up"} />`}
      </a>
      <span class="fullness">${counted && html`<${Fullness} ...${counted} total=${fullness.total} />`}</span>
    `;
    return { "aria-sort": direction || null, children };
  }
  return html`
    <${RecordTable} place=${key} label="Records" columns=${columns} records=${records} heading=${heading}
      open=${(record) => address.with({ record })} />
  `;
}

function Fullness({ name, filled, total }) {
  const words = `${count(filled)} of ${plural(total, "record")} have a value in ${name}`;
  return html`
    <${Bar} label=${words} value=${filled} max=${total} tone=${filled < total / 2 && "warn"} />
    <span title=${words}>${percent(filled / total)} full</span>
  `;
}

function Lookup() {
  function onKeyDown(event) {
    if (event.key === "Enter" && event.target.value.trim())
      address.go(address.with({ record: event.target.value.trim() }));
  }
  return html`
    <input class="lookup" aria-label="Open a record by its id" placeholder="Open by id" onKeyDown=${onKeyDown} />
  `;
}

function Download({ id }) {
  const [preparing, setPreparing] = useState(false);
  async function download(format) {
    setPreparing(true);
    saveFile(await downloadLink(id, format, address.view.asOf).finally(() => setPreparing(false)));
  }
  const opener = (props) => html`<${Button} symbol="download" busy=${preparing} ...${props}>Download all<//>`;
  const formats = Object.entries(FORMATS).map(([format, name]) => [name, () => download(format)]);
  return html`<${Menu} id="downloads" opener=${opener} items=${formats} />`;
}

async function downloadLink(id, format, asOf) {
  for (;;) {
    const { url } = await api.get(`/${id}/download`, { format, asOf, link: true });
    if (url) return url;
    await sleep(2000);
  }
}
