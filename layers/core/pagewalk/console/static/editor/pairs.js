// Names and values as rows: query parameters, headers and form fields.

import { focus, html } from "../lib/html.js";
import { asText, isObject } from "../lib/json.js";
import { Button, IconButton } from "../ui/widgets.js";
import { Code, PLAIN } from "./controls.js";
import { notesAt } from "./notes.js";
import { SecretInput, secretIn } from "./secrets.js";

const CREDENTIAL = /auth|key|pass|pwd|secret|token|cookie|session|signature|credential|jwt|\bsi[dg]\b/i;
const HARMLESS = /user|login|mail|name|type|scope|accept|audience|resource|domain|tenant|realm|lang|locale|id$/i;

/**
 * `rich` rows have a description, an on switch and any number of values.
 * In `guarded` rows, a value whose name suggests a credential is a secret from its first letter.
 * Any other becomes one when it is left, unless its name is known to be harmless.
 */
export function Pairs({ place, noun, rich = false, guarded = false }) {
  if (typeof place.value === "string") {
    return html`<${Code} place=${place} label="Each ${noun}, in one line" hint="Clear this to enter them as rows." />`;
  }
  const rows = place.typed?.input ?? Object.entries(isObject(place.value) ? place.value : {}).map(readRow(rich));
  const list = { place, noun, rich, guarded, rows };
  function add() {
    change(list, () => rows.push({ name: "", values: [""] }));
    focus(`#${place.id}-${rows.length - 1}`);
  }
  return html`
    <div class=${rich ? "stack pairs rich" : "stack pairs"} data-path=${place.path}>
      ${rows.map((row, at) => html`<${Row} list=${list} row=${row} at=${at} />`)}${notesAt(place)}
      <div class="buttons">
        <${Button} id="${place.id}-add" kind="small" symbol="plus" onClick=${add}>Add ${noun}<//>
      </div>
    </div>
  `;
}

const readRow =
  (rich) =>
  ([name, written]) => {
    const { value = "", ...extras } = rich && isObject(written) ? written : { value: written };
    const listed = rich && Array.isArray(value);
    return { name, values: listed ? [...value] : [value], listed, extras };
  };

function writeRow({ name, values, listed, extras = {} }) {
  const value = listed ? [...values] : values[0];
  return [name.trim(), Object.values(extras).some((extra) => extra !== undefined) ? { value, ...extras } : value];
}

function change({ place, rows, noun, rich }, edit) {
  edit();
  const entries = rows.filter(({ name }) => name.trim()).map(writeRow);
  place.set(entries.length ? Object.fromEntries(entries) : undefined);
  const twice = entries.map(([name]) => name).find((name, at, names) => names.indexOf(name) < at);
  const nameless = rows.some(({ name, values }) => !name.trim() && values.some(Boolean));
  const advice = rich ? " Give one row several values instead." : "";
  place.remember(rows, {
    error: twice ? `Two rows are named “${twice}”.${advice}` : nameless && `A ${noun} has no name.`,
  });
}

function Row({ list, row, at }) {
  const { place, noun, rich, rows } = list;
  const which = `${noun} ${at + 1}`;
  const edit = (apply) => (event) => change(list, () => apply(event.target));
  const extra = (key, value) => (row.extras = { ...row.extras, [key]: value });
  const described = row.describing || row.extras?.description;
  function remove() {
    change(list, () => rows.splice(at, 1));
    focus(`#${place.id}-add`);
  }
  function describe() {
    change(list, () => (row.describing = true));
    focus(`#${place.id}-${at}-about`);
  }
  function guard() {
    const [value] = row.values;
    const harmless = !CREDENTIAL.test(row.name) && (HARMLESS.test(row.name) || /^(true|false)$/.test(value));
    if (list.guarded && row.name.trim() && isPlain(value) && !harmless) keepSecret(list, row, 0, value);
  }
  const value = (_, index) => html`<${Value} list=${list} row=${row} which=${which} index=${index} />`;
  return html`
    <div class="pair" onChange=${guard}>
      ${rich && html`
        <input type="checkbox" role="switch" aria-label="Send ${which}" checked=${row.extras?.enabled !== false}
          onChange=${edit(({ checked }) => extra("enabled", checked && undefined))} />
      `}
      <input class="code" ...${PLAIN} id="${place.id}-${at}" aria-label="Name of ${which}" placeholder="Name"
        value=${row.name} onInput=${edit(({ value }) => (row.name = value))} />
      <div class="values">${(row.values.length ? row.values : [""]).map(value)}</div>
      <div class="value">
        ${rich && html`<${IconButton} symbol="note" label="Describe ${which}" onClick=${describe} />`}
        <${IconButton} symbol="close" label="Remove ${which}" onClick=${remove} />
      </div>
      ${described && html`
        <input class="about" id="${place.id}-${at}-about" aria-label="Description of ${which}" placeholder="Description"
          value=${asText(row.extras?.description)}
          onInput=${edit(({ value }) => extra("description", value || undefined) && (row.describing = true))} />
      `}
    </div>
  `;
}

const isPlain = (value) => typeof value === "string" && /^[^{]+$/.test(value);

function keepSecret(list, row, index, value) {
  const placeholder = list.place.form.secrets.keep(row.values[index], row.name.trim(), value);
  change(list, () => (row.values[index] = placeholder ?? ""));
}

function Value({ list, row, which, index }) {
  const written = row.values[index];
  const label = `Value${index ? ` ${index + 1}` : ""} of ${which}`;
  const hide = (value) => keepSecret(list, row, index, value);
  const resize = (values) => change(list, () => Object.assign(row, { values, listed: values.length > 1 }));
  if (list.guarded && CREDENTIAL.test(row.name) && (!written || secretIn(written))) {
    const { secrets } = list.place.form;
    return html`<${SecretInput} secrets=${secrets} name=${secretIn(written)} enter=${hide} aria-label=${label} />`;
  }
  const button = (symbol, label, onClick) => html`<${IconButton} symbol=${symbol} label=${label} onClick=${onClick} />`;
  // No list of names knows every credential, so any value can be locked.
  return html`
    <div class="value">
      <input class="code" ...${PLAIN} aria-label=${label} placeholder="Value" value=${asText(written)}
        onInput=${({ target }) => change(list, () => (row.values[index] = target.value))} />
      ${isPlain(written) && button("lock", `Make the ${label.toLowerCase()} a secret`, () => hide(written))}
      ${list.rich && !index && button("plus", `Add a value to ${which}`, () => resize([...row.values, ""]))}
      ${index > 0 && button("close", `Remove ${label.toLowerCase()}`, () => resize(row.values.toSpliced(index, 1)))}
    </div>
  `;
}
