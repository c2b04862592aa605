// Labelled controls, each bound to a place. An empty control removes its key, so the default applies.

import * as api from "../lib/api.js";
import { focus, html } from "../lib/html.js";
import { asText, isContainer, isNumber, pretty, valueOrText } from "../lib/json.js";
import { sleep } from "../lib/store.js";
import { Button, IconButton } from "../ui/widgets.js";
import { notesAt } from "./notes.js";

export const PLAIN = { autocomplete: "off", autocapitalize: "off", spellcheck: false };
const TYPING_PAUSE = 250;

export const toNumber = (typed) => valueOrText(typed.trim(), isNumber);
export const trim = (typed) => typed.trim();

/** `control(props)` draws the element that takes the input. */
export function Field({ place, label, hint, wide, hideLabel, required, control }) {
  const notes = notesAt(place);
  const state = {
    "aria-invalid": notes ? true : null,
    "aria-describedby": [notes && `${place.id}-notes`, hint && `${place.id}-hint`].filter(Boolean).join(" ") || null,
    "aria-required": required || null,
  };
  return html`
    <div class=${wide ? "field wide" : "field"} data-path=${place.path}>
      <label for=${place.id} class=${hideLabel ? "unseen" : "label"}>${label}</label>
      ${control({ id: place.id, ...state })}${notes}
      ${hint && html`<p class="hint" id="${place.id}-hint">${hint}</p>`}
    </div>
  `;
}

/** `read` turns the text into the value, and `show` turns it back. `changed` is given the value from before. */
export function Text({ read = String, show = asText, code, placeholder, suggestions, changed, input, ...field }) {
  const { place } = field;
  function onInput({ target }) {
    const before = place.value;
    const value = target.value && read(target.value);
    place.set(value === "" ? undefined : value);
    place.remember(target.value);
    changed?.(before);
  }
  const list = suggestions?.length ? `${place.id}-choices` : null;
  const control = (named) => html`
    <input ...${PLAIN} class=${code && "code"} placeholder=${placeholder} list=${list}
      value=${place.typed?.input ?? show(place.value)} onInput=${onInput} ...${named} ...${input} />
    ${list && html`<datalist id=${list}>${suggestions.map((word) => html`<option value=${word} />`)}</datalist>`}
  `;
  return html`<${Field} ...${field} control=${control} />`;
}

export const Code = (props) => html`<${Text} code read=${trim} ...${props} />`;

/** What is not a number is sent as typed, for the server to refuse in its own words. */
export const Amount = (props) => html`<${Text} read=${toNumber} input=${{ inputmode: "decimal" }} ...${props} />`;

/** Items with commas between. A comma inside brackets, as a path may have, is part of its item. */
export function List({ item = String, read = (items) => items, ...props }) {
  function split(typed) {
    const items = (typed.match(/(?:\[[^\]]*\]|[^,])+/g) ?? []).map(trim).filter(Boolean);
    return items.length ? read(items.map((part) => item(part))) : "";
  }
  return html`<${Text} read=${split} show=${(value) => [value].flat().map(asText).join(", ")} ...${props} />`;
}

/** `choices` are [value, label]. The first is the default, and "" removes the key. */
export function Select({ choices, value: given, choose, ...field }) {
  const { place } = field;
  const written = asText(given ?? place.value);
  const known = written ? choices.find(([word]) => word.toLowerCase() === written.toLowerCase()) : choices[0];
  const all = known ? choices : [...choices, [written, written]];
  const onChange = ({ target }) => (choose ? choose(target.value) : place.set(target.value || undefined));
  const control = (named) => html`
    <select ...${named} value=${known?.[0] ?? written} onChange=${onChange}>
      ${all.map(([word, label]) => html`<option value=${word}>${label}</option>`)}
    </select>
  `;
  return html`<${Field} ...${field} control=${control} />`;
}

/** `usual` is what holds when the key is absent. `keep` writes the key even then. */
export function Toggle({ place, label, usual = false, keep = false, hint }) {
  const onChange = ({ target }) => place.set(target.checked === usual && !keep ? undefined : target.checked);
  return html`
    <div class="field switch wide" data-path=${place.path}>
      <label>
        <input type="checkbox" role="switch" checked=${(place.value ?? usual) === true} onChange=${onChange}
          aria-describedby=${hint ? `${place.id}-hint` : null} />
        <span>${label}</span>
      </label>
      ${notesAt(place)}${hint && html`<p class="hint" id="${place.id}-hint">${hint}</p>`}
    </div>
  `;
}

function TextArea({ value, onText, placeholder, rows = 8, ...field }) {
  const control = (named) => html`
    <textarea class="code" ...${PLAIN} ...${named} placeholder=${placeholder} rows=${rows} value=${value}
      onInput=${({ target }) => onText(target.value)} />
  `;
  return html`<${Field} wide ...${field} control=${control} />`;
}

export function Lines(props) {
  const { place } = props;
  const onText = (text) => place.set(text || undefined);
  return html`<${TextArea} ...${props} value=${asText(place.value)} onText=${onText} />`;
}

export function Json(props) {
  const { place } = props;
  const written = isContainer(place.value) ? pretty(place.value) : asText(place.value);
  const onText = (text) => typeJson(place, text);
  return html`<${TextArea} ...${props} value=${place.typed?.input ?? written} onText=${onText} />`;
}

/** Has the text read at a pause in the typing. `take(value)` puts it into the source, or throws the reason not to. */
export function typeJson(place, text, take = (value) => place.set(value)) {
  const { input, error, pending, lastValid } = place.typed ?? {};
  const state = { lastValid: error || pending ? lastValid : input };
  const overtaken = () => place.typed?.input !== text;
  place.remember(text, { ...state, error, pending: true });
  async function read() {
    await sleep(TYPING_PAUSE);
    if (overtaken()) return;
    try {
      const value = text.trim() ? await api.readJson5(text) : undefined;
      if (overtaken()) return;
      take(value);
      place.forgetTyping();
      place.remember(text);
    } catch (failure) {
      if (overtaken()) return;
      place.remember(text, { ...state, error: failure.message });
      if (failure.status === 0) sleep(2000).then(read);
    }
  }
  place.form.reading = Promise.all([place.form.reading, read()]);
}

export const Grid = ({ children }) => html`<div class="grid">${children}</div>`;

/** Controls that belong together, with the notes that concern them as a whole. */
export const Group = ({ place, title, label = title, kind = "", children }) => html`
  <div class="stack group wide ${kind}" data-path=${place.path} role=${label ? "group" : null} aria-label=${label}>
    ${title && html`<h3>${title}</h3>`}${notesAt(place)}${children}
  </div>
`;

/** The focus follows what is added to a list, and survives what is removed. */
export function AddButton({ place, noun, blank }) {
  function add() {
    place.append(blank());
    focus(`[data-path="${place.at(place.list.length - 1).path}"] :is(input, select)`);
  }
  return html`
    <div class="buttons"><${Button} id="${place.id}-add" kind="small" symbol="plus" onClick=${add}>Add ${noun}<//></div>
  `;
}

export function RemoveButton({ place, noun }) {
  const index = place.keys.at(-1);
  function remove() {
    place.parent.removeAt(index);
    focus(`#${place.parent.id}-add`);
  }
  return html`<${IconButton} symbol="close" label="Remove ${noun} ${index + 1}" onClick=${remove} />`;
}
