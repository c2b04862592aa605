// Every source at a glance, with those that need attention first.

import { address } from "../lib/address.js";
import { count, plural } from "../lib/format.js";
import { html } from "../lib/html.js";
import { useResource } from "../lib/resource.js";
import { linkTo, loadSources, origin, pace } from "../lib/source.js";
import { Icon } from "../ui/icons.js";
import { Button, Empty, Loaded, SearchBox, useTitle } from "../ui/widgets.js";
import { SourceActions } from "./actions.js";
import { ImportButton, exportAll } from "./provisioning.js";
import { FACTS, TROUBLES } from "./status.js";

const AT_A_TIME = 100;

function gravity({ status }) {
  const at = Object.values(TROUBLES).findIndex(({ has }) => has(status));
  return at < 0 ? Number.MAX_VALUE : at;
}

const time = (iso, otherwise) => (iso ? Date.parse(iso) : otherwise);

/** The least comes first, and the API gives them by name. */
const ORDERS = {
  "": { label: "Attention first", rank: gravity },
  name: { label: "By name", rank: () => 0 },
  last: { label: "Latest run first", rank: ({ status }) => -time((status.run ?? status.lastRun)?.started, 0) },
  next: { label: "Next run first", rank: ({ status }) => time(status.nextRun, Number.MAX_VALUE) },
  records: { label: "Most records first", rank: ({ status }) => -status.records },
};

export function Sources() {
  const sources = useResource("sources", loadSources, { pause: (all) => pace(...all) });
  const all = sources.data ?? [];
  const records = all.reduce((sum, { status }) => sum + status.records, 0);
  useTitle("Sources");
  return html`
    <div class="page-head">
      <div>
        <h1>Sources</h1>
        ${all.length > 0 && html`<p class="muted">${plural(all.length, "source")}, ${plural(records, "record")}</p>`}
      </div>
      <div class="buttons">
        <${ImportButton} refresh=${sources.refresh} />
        ${all.length > 0 && html`<${Button} symbol="download" onClick=${exportAll}>Export<//>`}
        <a class="button primary" href="#/new"><${Icon} name="plus" />New source</a>
      </div>
    </div>
    <${Loaded} resource=${sources} show=${() => html`<${List} all=${all} refresh=${sources.refresh} />`} />
  `;
}

function List({ all, refresh }) {
  if (!all.length) {
    const text = "A source turns a paged JSON API into a dataset that stays current. A URL is enough to start.";
    const add = html`<a class="button primary" href="#/new">Add the first</a>`;
    return html`<div class="card"><${Empty} title="No sources yet" text=${text}>${add}<//></div>`;
  }
  const { q = "", only, sort = "" } = address.view;
  const shown = Number(address.view.shown) || AT_A_TIME;
  const { rank } = ORDERS[sort]?.rank ? ORDERS[sort] : ORDERS[""];
  const words = (source) => `${source.name} ${source.description} ${origin(source)}`.toLowerCase();
  const matching = all.filter((source) => words(source).includes(q.trim().toLowerCase()));
  const found = matching.filter(({ status }) => !TROUBLES[only]?.has || TROUBLES[only].has(status));
  found.sort((a, b) => rank(a) - rank(b));
  const more = () => void address.replace(address.with({ shown: shown + AT_A_TIME }));
  return html`
    <div class="toolbar">
      <${SearchBox} label="Find a source" value=${q} onSearch=${(q) => address.replace(address.with({ q }))} />
      <${Filters} sources=${matching} only=${only} />
      <select aria-label="Order" value=${sort}
        onChange=${({ target }) => address.go(address.with({ sort: target.value }))}>
        ${Object.entries(ORDERS).map(([value, { label }]) => html`<option value=${value}>${label}</option>`)}
      </select>
    </div>
    ${
      found.length
        ? html`<${Table} sources=${found.slice(0, shown)} refresh=${refresh} />`
        : html`<p class="muted">No source fits. <a href="#/">Show them all</a></p>`
    }
    ${found.length > shown && html`
      <div class="buttons"><${Button} onClick=${more}>Show more of ${count(found.length)}<//></div>
    `}
  `;
}

function Filters({ sources, only }) {
  const chip = (name, label, number) => html`
    <a class="chip" href=${address.with({ only: name })} aria-current=${name === only ? "true" : null}>
      ${label} <span class="muted">${count(number)}</span>
    </a>
  `;
  const chips = Object.entries(TROUBLES).map(([name, { label, has }]) => {
    const number = sources.filter(({ status }) => has(status)).length;
    return (number > 0 || name === only) && chip(name, label, number);
  });
  return html`<nav class="buttons" aria-label="Filters">${chip(undefined, "All", sources.length)}${chips}</nav>`;
}

function Table({ sources, refresh }) {
  const row = (source) => html`
    <tr key=${source.id}>
      <th scope="row">
        <a href=${linkTo(source.id, "runs")}>${source.name}</a>
        <span class="detail clipped">${source.description || origin(source)}</span>
      </th>
      ${Object.entries(FACTS).map(([name, Fact]) => html`<td data-label=${name}><${Fact} source=${source} /></td>`)}
      <td><${SourceActions} source=${source} refresh=${refresh} kind="small" /></td>
    </tr>
  `;
  const headings = ["Source", ...Object.keys(FACTS), html`<span class="unseen">Actions</span>`];
  return html`
    <div class="card flush">
      <table class="sources">
        <thead><tr>${headings.map((name) => html`<th scope="col">${name}</th>`)}</tr></thead>
        <tbody>${sources.map(row)}</tbody>
      </table>
    </div>
  `;
}
