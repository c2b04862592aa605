// What a run, or every run after one, added, updated and removed.

import { address, hrefOf } from "../lib/address.js";
import * as api from "../lib/api.js";
import { capital, count, moment, plural, runName } from "../lib/format.js";
import { html, useLayoutEffect } from "../lib/html.js";
import { useResource } from "../lib/resource.js";
import { linkTo } from "../lib/source.js";
import { ChangeTable } from "../ui/table.js";
import { Card, Empty, Loaded, Notice } from "../ui/widgets.js";
import { FIRST_PAGE, Pager, usePage } from "./pager.js";

const OPS = ["added", "updated", "removed"];
const RUNS_OFFERED = 1000;

const size = (report, op) => (op ? report[op] : report.added + report.updated + report.removed);

export function Changes({ source }) {
  const mark = source.status.lastRun?.run;
  const load = () => api.get(`/${source.id}/runs`, { limit: RUNS_OFFERED });
  const runs = useResource(`runs with changes ${source.id} ${mark}`, load);
  const changing = runs.data?.filter((report) => report.finished && size(report)) ?? [];
  const { run, since } = address.view;
  const unchosen = !run && !since && !runs.stale;
  // The address names the run, so that one which ends meanwhile does not take its place.
  useLayoutEffect(() => {
    if (unchosen && changing.length) address.replace(address.with({ run: changing[0].run }));
  });
  function show() {
    if (run || since) return html`<${Log} source=${source} runs=${changing} />`;
    const title = runs.data.length ? `No changes in the last ${plural(runs.data.length, "run")}` : "No changes yet";
    const none = html`<${Empty} title=${title} text="Each run lists here what it changed." />`;
    return !changing.length && html`<div class="card">${none}</div>`;
  }
  return html`<${Loaded} resource=${runs} show=${show} />`;
}

function Log({ source, runs }) {
  const { run, since, op } = address.view;
  const pages = usePage(`/${source.id}/changes`, { run, since, op }, api.getChanges);
  const covered = runs.filter((report) => (run ? report.run === run : report.run > since));
  const known = runs.some((report) => report.run === (run ?? since));
  const total = (op) => known && covered.reduce((sum, report) => sum + size(report, op), 0);
  const later = run && runs[0]?.run > run && runs[0].run;
  const link = (tab, view, label) => html`<a class="button" href=${linkTo(source.id, tab, view)}>${label}</a>`;
  const actions = html`
    <${RunChoice} runs=${runs} known=${known} />
    ${run && link("records", { asOf: run }, "Browse what it left")}
  `;
  const chip = (each) => html`
    <a class="chip" href=${address.with({ op: each, ...FIRST_PAGE })} aria-current=${each === op ? "true" : null}>
      ${capital(each ?? "all")} ${known && html`<span class="muted">${count(total(each))}</span>`}
    </a>
  `;
  const table = ({ changes, key }) => html`
    ${
      changes.length
        ? html`
          <${ChangeTable} place=${key} label="Changes" changes=${changes}
            open=${(record) => address.with({ record })} runLink=${(run) => linkTo(source.id, "changes", { run })} />
        `
        : html`<${Empty} title="Nothing changed" text="No record was ${op ?? "added, updated or removed"}." />`
    }
    <${Pager} pages=${pages} length=${changes.length} total=${total(op)} />
  `;
  return html`
    <${Card} title="Changes" note="A removed record is shown as it last was." actions=${actions}>
      <nav class="buttons" aria-label="Kinds of change">${[undefined, ...OPS].map(chip)}</nav>
      <${Loaded} resource=${pages} show=${table} />
    <//>
    ${later && html`
      <${Notice} tone="plain" actions=${link("changes", { run: later }, "Show its changes")}>
        ${runName(later)} has changed the records since.
      <//>
    `}
  `;
}

function RunChoice({ runs, known }) {
  const { run, since } = address.view;
  const option = (key, report, words) =>
    html`<option value=${hrefOf(address.path, { [key]: report.run })}>${words} (${moment(report.started)})</option>`;
  const value = hrefOf(address.path, { run, since });
  return html`
    <select aria-label="Which changes" value=${value} onChange=${({ target }) => address.go(target.value)}>
      ${!known && html`<option value=${value}>${run ? runName(run) : `After ${since}`}</option>`}
      <optgroup label="One run">${runs.map((report) => option("run", report, runName(report.run)))}</optgroup>
      <optgroup label="Several runs">
        ${runs.slice(1).map((report) => option("since", report, `All after ${runName(report.run).toLowerCase()}`))}
      </optgroup>
    </select>
  `;
}
