// Records, and changes to them, as tables.

import { capital, moment, runName } from "../lib/format.js";
import { html } from "../lib/html.js";
import { asText, isNumber, member } from "../lib/json.js";
import { Scroller } from "./widgets.js";

const CELL_LENGTH = 200;
const FIELDS_IN_A_SUMMARY = 4;

/** Each element of a list is boxed, since it may hold commas itself. */
export function Value({ value, whole = false }) {
  if (value == null) return html`<span class="muted">–</span>`;
  if (Array.isArray(value)) {
    const element = (each) => html`<span class="element"><${Value} value=${each} whole=${whole} /></span>${" "}`;
    return value.length ? value.slice(0, whole ? undefined : CELL_LENGTH).map(element) : "[]";
  }
  const text = asText(value);
  return whole || text.length <= CELL_LENGTH ? text : `${text.slice(0, CELL_LENGTH)}…`;
}

/** `open(id)` gives the address of a record. A long id is cut on the screen only, and at its start. */
function RecordId({ id, open }) {
  if (!open) return html`<span class="id" title=${id}><bdi>${id}</bdi></span>`;
  return html`<a class="id" href=${open(id)} title=${id} aria-label="Open record ${id}"><bdi>${id}</bdi></a>`;
}

export const ColumnName = ({ name, type }) => html`${name}${type && html`${" "}<span class="type">${type}</span>`}`;

/** `heading(column)` gives a column's own props and children. */
export function RecordTable({ label, place, columns, records, open, heading }) {
  const names = columns.map(({ name }) => name);
  const numeric = new Set(names.filter((name) => records.some((record) => isNumber(member(record, name)))));
  const kind = (name) => numeric.has(name) && "number";
  const head = (column) => {
    const props = heading?.(column) ?? { children: html`<${ColumnName} ...${column} />` };
    return html`<th scope="col" class=${kind(column.name)} ...${props} />`;
  };
  const row = (record) => html`
    <tr>
      <th scope="row"><${RecordId} id=${record._id} open=${open} /></th>
      ${names.map((name) => html`<td class=${kind(name)}><${Value} value=${member(record, name)} /></td>`)}
    </tr>
  `;
  return html`
    <${Scroller} label=${label} place=${place}>
      <table class="data">
        <thead><tr>${[{ name: "_id" }, ...columns].map(head)}</tr></thead>
        <tbody>${records.map(row)}</tbody>
      </table>
    <//>
  `;
}

/** `runLink(run)` gives the address of a run's changes. A table of one record's changes has no need of `ids`. */
export function ChangeTable({ label, place, changes, open, runLink, ids = true }) {
  const row = (change) => html`
    <tr>
      <td><span class="change ${change.op}">${capital(change.op)}</span></td>
      ${ids && html`<th scope="row"><${RecordId} id=${change._id} open=${open} /></th>`}
      <td class="what">
        ${change.before && ids && html`<${Name} ...${change} />`}
        <${change.before ? Differences : Summary} ...${change} most=${ids ? FIELDS_IN_A_SUMMARY : Infinity} />
      </td>
      ${runLink && html`
        <td>
          <a href=${runLink(change.run)}>${runName(change.run)}</a>
          <span class="detail">${moment(change.time)}</span>
        </td>
      `}
    </tr>
  `;
  const headings = ["Change", ids && "Record", "Values", runLink && "Run"].filter(Boolean);
  return html`
    <${Scroller} label=${label} place=${place}>
      <table class="data log">
        <thead><tr>${headings.map((name) => html`<th scope="col">${name}</th>`)}</tr></thead>
        <tbody>${changes.map(row)}</tbody>
      </table>
    <//>
  `;
}

/** An id seldom says which record it is, and its first text usually does. */
function Name({ _id, record }) {
  const text = Object.values(record).find((value) => typeof value === "string" && value !== _id);
  return text && html`<p class="name clipped">${text.slice(0, CELL_LENGTH)}</p>`;
}

export function Differences({ before, record }) {
  const field = ([name, old]) => {
    const now = member(record, name);
    // Cut short, they might look the same.
    const whole = asText(old).slice(0, CELL_LENGTH) === asText(now).slice(0, CELL_LENGTH);
    return html`
      <dt>${name}</dt>
      <dd>
        <del><span class="unseen">was </span><${Value} value=${old} whole=${whole} /></del>
        <span class="muted" aria-hidden="true"> → </span>
        <ins><span class="unseen">now </span><${Value} value=${now} whole=${whole} /></ins>
      </dd>
    `;
  };
  const fields = Object.entries(before);
  if (!fields.length) return html`<span class="muted">No value differs.</span>`;
  return html`<dl class="differences">${fields.map(field)}</dl>`;
}

function Summary({ op, record, most }) {
  const filled = Object.entries(record ?? {}).filter(([name, value]) => name !== "_id" && value != null);
  const field = ([name, value]) => html`<span><span class="muted">${name} </span><${Value} value=${value} /></span>`;
  const more = filled.length - most;
  return html`
    <div class="summary">
      ${filled.slice(0, most).map(field)}${more > 0 && html`<span class="muted">and ${more} more</span>`}
    </div>
    ${op === "updated" && html`<span class="detail">Its earlier values were not kept.</span>`}
  `;
}
