// A reply as a tree that folds. Only what is open is drawn, so a large reply stays quick.

import { count, plural } from "../lib/format.js";
import { html, useMemo, useState } from "../lib/html.js";
import { isContainer } from "../lib/json.js";
import { Button } from "../ui/widgets.js";

/** `picker`, if there is one, is given the keys that lead to what is clicked. */
export function ReplyTree({ reply, cut, picker }) {
  const cutAt = useMemo(() => cut && longest(reply), [reply]);
  return html`<ul class="tree"><${Node} value=${reply} keys=${[]} picker=${picker} cutAt=${cutAt} /></ul>`;
}

/** In a reply that was shortened, a list of this length may have had more. */
function longest(value) {
  const inner = isContainer(value) ? Object.values(value).map(longest) : [];
  return Math.max(Array.isArray(value) ? value.length : 0, ...inner);
}

function Node(props) {
  const name = props.keys.length > 0 && html`<span class="key">${props.keys.at(-1)}: </span>`;
  return html`<${isContainer(props.value) ? Branch : Leaf} name=${name} ...${props} />`;
}

function Branch({ name, value, keys, picker, cutAt }) {
  const listed = Array.isArray(value);
  const step = listed && isContainer(value[0]) ? 10 : 100;
  // A list shows its first item, which is enough to pick fields from.
  const [open, setOpen] = useState(!(typeof keys.at(-1) === "number" && keys.at(-1) > 0));
  const [more, setMore] = useState(0);
  const entries = listed ? [...value.entries()] : Object.entries(value);
  const items = `${entries.length === cutAt ? "at least " : ""}${plural(entries.length, "item")}`;
  const size = listed ? `[${items}]` : `{${plural(entries.length, "key")}}`;
  const hidden = entries.length - step - more;
  const child = ([key, inner]) =>
    html`<${Node} key=${key} value=${inner} keys=${[...keys, key]} picker=${picker} cutAt=${cutAt} />`;
  return html`
    <li>
      <${Button} kind="fold" aria-expanded=${open} onClick=${() => setOpen(!open)}>
        ${name}<span class="muted">${size}</span>
      <//>
      ${picker && picker.offersList(keys, value) && html`
        <${Button} kind="link" onClick=${() => picker.list(keys)}>Use as the records<//>
      `}
      ${open && html`
        <ul>
          ${entries.slice(0, step + more).map(child)}
          ${hidden > 0 && html`
            <li class="leaf"><${Button} kind="link" onClick=${() => setMore(more + step)}>${count(hidden)} more<//></li>
          `}
        </ul>
      `}
    </li>
  `;
}

function Leaf({ name, value, keys, picker }) {
  const kind = typeof value === "string" ? "text" : "scalar";
  const text = JSON.stringify(value);
  const pick = html`
    <${Button} kind="pick ${kind}" aria-label="${keys.join(".")}: ${text}" onClick=${() => void picker.value(keys)}>
      ${text}
    <//>
  `;
  return html`<li class="leaf">${name}${picker ? pick : html`<span class=${kind}>${text}</span>`}</li>`;
}
