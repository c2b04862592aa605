// What is shown above the page until it is answered or closed.

import { html, render, useLayoutEffect, useRef } from "../lib/html.js";
import { Button } from "./widgets.js";

/** `onClose` is given the form's data if it was submitted. Only the body scrolls, so a long one opens at its start. */
export function Dialog({ title, wide, dismissable = true, buttons, onClose, children }) {
  const element = useRef();
  const answer = useRef(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog.showModal();
    return () => dialog.close(); // which gives the focus back
  }, []);
  function closed({ target }) {
    if (!target.isConnected) return;
    if (answer.current || dismissable) onClose(answer.current);
    else target.showModal();
  }
  return html`
    <dialog ref=${element} class=${wide && "wide"} aria-label=${title} onClose=${closed}>
      <form class="stack" method="dialog" onSubmit=${({ target }) => (answer.current = new FormData(target))}>
        <h2>${title}</h2>
        <div class="stack scroller" role="group" tabindex="0" aria-label=${title}>${children}</div>
        <div class="buttons">${buttons ?? html`<${Dismiss} autofocus>Close<//>`}</div>
      </form>
    </dialog>
  `;
}

const Dismiss = (props) => html`<${Button} onClick=${({ target }) => target.closest("dialog").close()} ...${props} />`;

/** Shows the dialog that `draw(onClose)` gives, and resolves to its answer. */
function open(draw) {
  const holder = document.body.appendChild(document.createElement("div"));
  return new Promise((resolve) => {
    function onClose(answer) {
      render(null, holder);
      holder.remove();
      resolve(answer);
    }
    render(draw(onClose), holder);
  });
}

/** Resolves to the form's data once accepted, or to null. `cancel` is that button's label, if there is to be one. */
export function ask({ body, accept, cancel, danger = false, ...props }) {
  const buttons = html`
    ${cancel && html`<${Dismiss} autofocus=${danger}>${cancel}<//>`}
    <${Button} type="submit" kind=${danger ? "danger" : "primary"} autofocus=${!danger}>${accept}<//>
  `;
  return open((onClose) => html`<${Dialog} buttons=${buttons} onClose=${onClose} ...${props}>${body}<//>`);
}

export async function confirmLoss(title, text, accept, cancel = "Cancel") {
  const body = typeof text === "string" ? html`<p>${text}</p>` : text;
  return Boolean(await ask({ title, body, accept, cancel, danger: true }));
}

export function showFailure(title, error) {
  const problems = error.problems ?? [{ path: "", message: error.message }];
  const item = ({ path, message }) => html`<li>${path && html`<code>${path}</code>${" "}`}${message}</li>`;
  return ask({ title, body: html`<ul class="problems">${problems.map(item)}</ul>`, accept: "Close" });
}
