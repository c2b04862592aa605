// Small parts that several screens share. A `tone` is good, warn, bad, busy or plain.

import { focus, html, useLayoutEffect, useRef, useState } from "../lib/html.js";
import { useSettled } from "../lib/store.js";
import { Icon } from "./icons.js";

export const Badge = ({ tone, children }) => html`<span class="badge ${tone}">${children}</span>`;

/** It is busy until the promise that `onClick` gives has settled, and keeps the focus meanwhile. */
export function Button({ onClick, kind, symbol, busy, disabled, children, ...props }) {
  const [working, setWorking] = useState(false);
  const inactive = busy || working || disabled;
  async function click(event) {
    // The second click of a double one lands on whatever the first has put there.
    if (inactive || event.detail > 1) return event.preventDefault();
    const result = onClick?.(event);
    if (!(result instanceof Promise)) return;
    setWorking(true);
    await result.finally(() => setWorking(false));
  }
  return html`
    <button type="button" class=${kind} aria-disabled=${inactive || null} onClick=${click} ...${props}>
      ${busy || working ? html`<span class="spinner" />` : symbol && html`<${Icon} name=${symbol} />`}${children}
    </button>
  `;
}

export const IconButton = ({ label, ...props }) =>
  html`<${Button} kind="quiet square" aria-label=${label} title=${label} ...${props} />`;

export const Card = ({ title, note, actions, kind = "", children }) => html`
  <section class="card ${kind}" aria-label=${title}>
    <header>
      <div><h2>${title}</h2>${note && html`<p class="muted">${note}</p>`}</div>
      ${actions && html`<div class="buttons">${actions}</div>`}
    </header>
    ${children}
  </section>
`;

export const Notice = ({ tone, actions, children }) => html`
  <div class="notice ${tone}" role=${tone === "bad" ? "alert" : null}>
    <${Icon} name=${{ good: "check", plain: "info" }[tone] ?? "alert"} />
    <div class="words">${children}</div>
    ${actions && html`<div class="buttons">${actions}</div>`}
  </div>
`;

export const Empty = ({ title, text, children }) => html`
  <div class="empty">
    <h2>${title}</h2>
    <p class="muted">${text}</p>
    ${children && html`<div class="buttons">${children}</div>`}
  </div>
`;

/** `show(data)` draws a resource. What was loaded stays on show when a later load fails. */
export function Loaded({ resource: { data, error, refresh }, show, otherwise }) {
  const actions = html`${otherwise}<${Button} onClick=${refresh}>Try again<//>`;
  return html`
    ${error && html`<${Notice} tone="bad" actions=${actions}>${error.message}<//>`}
    ${data ? show(data) : !error && html`<p class="loading" role="status"><span class="spinner" />Loading…</p>`}
  `;
}

/** With no `max`, a bar that only shows that work is going on. */
export function Bar({ label, value, max, tone }) {
  const amount = max ? { max, value: Math.min(value, max) } : {};
  return html`<progress key=${Boolean(max)} class=${tone} aria-label=${label} ...${amount} />`;
}

/** A region that scrolls must be reachable by keyboard. It goes back to the top when its `place` changes. */
export function Scroller({ label, place, children }) {
  const element = useRef();
  useLayoutEffect(() => void (element.current.scrollTop = 0), [place]);
  return html`<div ref=${element} class="scroller" role="group" tabindex="0" aria-label=${label}>${children}</div>`;
}

/** What most people leave alone. It opens by itself once it is in use. */
export function Fold({ title, inUse, children }) {
  const used = useRef(false);
  used.current ||= Boolean(inUse);
  return html`
    <details class="more" open=${used.current}>
      <summary>${title}${Boolean(inUse) && html`<${Badge} tone="plain">In use<//>`}</summary>
      <div class="stack">${children}</div>
    </details>
  `;
}

/** Gives `onSearch` the text at a pause in the typing, or on Enter. */
export function SearchBox({ label, value = "", onSearch }) {
  const [text, setText] = useState(value);
  const sent = useRef(value);
  const settled = useSettled(text);
  const send = () => text !== sent.current && onSearch((sent.current = text));
  useLayoutEffect(() => void send(), [settled]);
  useLayoutEffect(() => void (value !== sent.current && setText((sent.current = value))), [value]);
  return html`
    <input type="search" class="finder" aria-label=${label} placeholder=${label} value=${text}
      onInput=${({ target }) => setText(target.value)} onKeyDown=${({ key }) => key === "Enter" && send()} />
  `;
}

/** `opener(props)` draws the button that opens the `items`, which are [label, action, kind], beside it. */
export function Menu({ id, opener, items }) {
  function place({ target, newState }) {
    if (newState !== "open") return;
    const { top, bottom, right } = target.previousSibling.getBoundingClientRect();
    const above = bottom > innerHeight - 260 && top > 260;
    target.style.top = `${scrollY + (above ? top - 4 : bottom + 4)}px`;
    target.style.left = `${scrollX + Math.max(right, 216)}px`;
    target.style.translate = above ? "-100% -100%" : "-100% 0";
  }
  function item([label, action, kind]) {
    function choose() {
      // First, so that a dialog which the action opens gives the focus back to the menu's button.
      document.getElementById(id).hidePopover();
      return action();
    }
    return html`<${Button} key=${label} kind=${kind} onClick=${choose}>${label}<//>`;
  }
  return html`
    ${opener({ popovertarget: id })}
    <div class="menu" id=${id} popover="auto" onBeforeToggle=${place}>${items.filter(Boolean).map(item)}</div>
  `;
}

/** `tabs` are {name, mark, body}. Every panel is drawn, so that a hidden one can say that it holds a problem. */
export function Tabs({ label, tabs, current, choose }) {
  const chosen = tabs.find(({ name }) => name === current) ?? tabs[0];
  function onKeyDown(event) {
    const [before, after] = [tabs.indexOf(chosen) - 1, (tabs.indexOf(chosen) + 1) % tabs.length];
    const to = { ArrowLeft: before, ArrowUp: before, ArrowRight: after, ArrowDown: after, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    choose(tabs.at(to).name);
    focus(`#tab-${tabs.at(to).name}`);
  }
  const tab = (each) => html`
    <${Button} key=${each.name} id="tab-${each.name}" role="tab" aria-controls="panel-${each.name}"
      aria-selected=${each === chosen} tabindex=${each === chosen ? 0 : -1} onClick=${() => choose(each.name)}>
      ${each.name}${each.mark}
    <//>
  `;
  const panel = (each) => html`
    <div key=${each.name} class="stack" id="panel-${each.name}" role="tabpanel" aria-labelledby="tab-${each.name}"
      hidden=${each !== chosen}>${each.body}</div>
  `;
  return html`
    <div class="sections">
      <div role="tablist" aria-label=${label} aria-orientation="vertical" onKeyDown=${onKeyDown}>${tabs.map(tab)}</div>
      ${tabs.map(panel)}
    </div>
  `;
}

export function useTitle(title) {
  useLayoutEffect(() => void (document.title = `${title} · Pagewalk`), [title]);
}
