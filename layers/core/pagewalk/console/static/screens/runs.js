// A source's standing, what it needs, its run under way, and its history.

import { address } from "../lib/address.js";
import { count, elapsed, fromNow, moment, percent, plural, runName } from "../lib/format.js";
import { html } from "../lib/html.js";
import { useGet } from "../lib/resource.js";
import { linkTo, sourcePath, takesFiles } from "../lib/source.js";
import { Bar, Button, Card, Empty, Loaded, Notice } from "../ui/widgets.js";
import { MainButton, cancel, carryOutRemovals } from "./actions.js";
import { Chart } from "./chart.js";
import { FACTS, Standing, Tallies, Verdict, howFarBehind, losses, reason, verdictOf } from "./status.js";
import { DropZone } from "./uploads.js";

const AT_A_TIME = 30;
const MOST = 1000;
const RUN_ID = /\b0*(\d+)-\d{8}T\d{6}Z/g;
const INSTANT = /\d{4}-\d\d-\d\dT[\d:]{8}Z/g;

/** A message names the command line's options only in brackets. The times of a wait are put in the reader's zone. */
function inWords({ message, finished, reason }) {
  const words = message.replace(/ \(--[^)]*\)/g, "").replace(RUN_ID, "$1");
  return !finished || reason === "budget" ? words.replace(INSTANT, moment) : words;
}

export function Runs({ source, refresh }) {
  const { run, lastRun, held, backfill, destinations } = source.status;
  const limit = Math.min(Number(address.view.limit) || AT_A_TIME, MOST);
  const runs = useGet(`/${source.id}/runs`, { limit }, { mark: lastRun?.run });
  const props = { source, refresh };
  const fact = ([name, Fact]) => html`<div><dt>${name}</dt><dd><${Fact} source=${source} /></dd></div>`;
  const advised = !run && lastRun?.advice && !(held && lastRun.reason === "sweep_held");
  return html`
    <dl class="facts">${Object.entries(FACTS).map(fact)}</dl>
    <p class="unseen" role="status">
      ${run ? "A run is under way." : lastRun && `The last run: ${lastRun.status}.`}
    </p>
    ${run && html`<${Progress} ...${props} />`}
    ${advised && html`<${Advice} source=${source} report=${lastRun} withCause />`}
    ${held > 0 && !run && html`<${HeldRemovals} ...${props} />`}
    ${backfill && html`<${Backfill} ...${backfill} />`}
    ${takesFiles(source) && html`<${DropZone} ...${props} />`}
    ${destinations.length > 0 && html`<${Card} title="Destinations">${destinations.map(delivery)}<//>`}
    <${Loaded} resource=${runs} show=${(all) => html`<${History} all=${all} limit=${limit} ...${props} />`} />
  `;
}

function effort({ fetched, total, calls, finished }) {
  const share = total && !finished ? ` of ${count(total)}` : "";
  return `${count(fetched)}${share} fetched in ${plural(calls, "call")}`;
}

function Progress({ source, refresh }) {
  const { run } = source.status;
  const actions = html`
    <span class="muted">${elapsed(run.started)}</span>
    <${Button} symbol="stop" disabled=${run.stopping} onClick=${() => cancel(source).finally(refresh)}>
      Cancel the run
    <//>
  `;
  return html`
    <${Card} title=${verdictOf(run)[1]} note=${inWords(run)} actions=${actions}>
      <${Bar} label="Records fetched" value=${run.fetched} max=${run.total} />
      <p>${effort(run)}</p>
    <//>
  `;
}

function Backfill({ progress, ends }) {
  const end = ends ? `It should end ${fromNow(ends)}, about ${moment(ends)}.` : "When it will end cannot be told yet.";
  return html`
    <${Card} title="Backfill" note="${percent(progress)} of the date range is done. ${end}">
      <${Bar} label="Date range done" value=${progress} max=${1} />
    <//>
  `;
}

function settingLink(source, { setting }) {
  if (!setting) return null;
  const path = sourcePath(setting, !source.manifest);
  if (!path) return html`<span class="hint">Only a source of the kind API has that setting.</span>`;
  const href = linkTo(source.id, "settings", { setting: path });
  return html`<a class="button" href=${href}>Go to <code>${setting}</code></a>`;
}

function Advice({ source, report, withCause }) {
  const title = report.reason === "end" ? losses(report) : reason(report);
  return html`
    <${Notice} tone=${verdictOf(report)[0]} actions=${settingLink(source, report.advice)}>
      <strong>${title}. </strong>${report.advice.text}
      ${withCause && report.reason !== "end" && html`<span class="detail">${inWords(report)}</span>`}
    <//>
  `;
}

function HeldRemovals({ source, refresh }) {
  const { held, heldAdvice } = source.status;
  const actions = html`
    ${heldAdvice && settingLink(source, heldAdvice)}
    <${Button} onClick=${() => carryOutRemovals(source).finally(refresh)}>Remove them now<//>
  `;
  return html`
    <${Notice} tone="warn" actions=${actions}>
      <strong>The removal of ${plural(held, "record")} is held. </strong>${heldAdvice?.text}
    <//>
  `;
}

const warning = (text) => text && html`<${Notice} tone="warn">${text}<//>`;

function delivery(state) {
  const { destination, status, retryAt, error, warnings } = state;
  const retry = status === "retrying" && retryAt && `next try ${fromNow(retryAt)}`;
  const lag = [howFarBehind(state), retry].filter(Boolean).join("; ");
  return html`
    <div class="stack tight">
      <div class="buttons"><code>${destination}</code><${Standing} ...${state} /><span class="hint">${lag}</span></div>
      ${[error, ...warnings].map(warning)}
    </div>
  `;
}

function History({ source, refresh, all, limit }) {
  const ended = all.filter(({ finished }) => finished);
  if (!ended.length) {
    if (source.status.run || takesFiles(source)) return null;
    return html`
      <div class="card">
        <${Empty} title="No runs yet" text="A run walks the API and publishes what it finds.">
          <${MainButton} source=${source} refresh=${refresh} />
        <//>
      </div>
    `;
  }
  const older = () => void address.replace(address.with({ limit: limit * 2 }));
  const more = all.length === limit && limit < MOST;
  return html`
    <${Card} title="History">
      <${Chart} reports=${ended.slice(0, AT_A_TIME).reverse()} />
      <div class="runs">
        ${ended.map((report) => html`<${PastRun} key=${report.run} source=${source} report=${report} />`)}
      </div>
      ${more && html`<div class="buttons"><${Button} onClick=${older}>Show older runs<//></div>`}
    <//>
  `;
}

function PastRun({ source, report }) {
  const { run, started, warnings, version, added, updated, removed } = report;
  const marks = [reason(report), losses(report), warnings.length > 0 && plural(warnings.length, "warning")];
  const plainEnd = report.reason === "end" && report.calls > 0;
  const link = (tab, view, label) => html`<a class="button small" href=${linkTo(source.id, tab, view)}>${label}</a>`;
  return html`
    <details>
      <summary>
        <span><strong>${runName(run)}</strong><span class="detail">${moment(started)}</span></span>
        <${Verdict} report=${report} />
        <span class="why">
          ${marks.filter(Boolean).join(" · ")}
          <span class="detail">${plainEnd ? effort(report) : inWords(report)}</span>
        </span>
        <${Tallies} ...${report} />
      </summary>
      <div class="stack tight">
        <${Figures} ...${report} />
        ${report.advice && html`<${Advice} source=${source} report=${report} />`}
        ${warnings.map(warning)}
        <div class="buttons">
          ${added + updated + removed > 0 && link("changes", { run }, "See its changes")}
          ${version > 0 && link("records", { asOf: run }, "Browse or restore what it left")}
        </div>
      </div>
    </details>
  `;
}

function Figures({ started, finished, calls, fetched, unchanged, skipped, held, records, dropped }) {
  const numbers = {
    Calls: calls,
    Fetched: fetched,
    Unchanged: unchanged,
    Skipped: skipped,
    Held: held,
    Records: records,
  };
  const figures = [
    ["Took", elapsed(started, finished)],
    ...Object.entries(numbers).map(([name, number]) => [name, count(number)]),
    ...Object.entries(dropped).map(([field, number]) => [`Dropped from ${field}`, count(number)]),
  ];
  const entry = ([name, figure]) => html`<div><dt>${name}</dt><dd>${figure}</dd></div>`;
  return html`<dl class="figures">${figures.map(entry)}</dl>`;
}
