// The way through a list that the API gives a page at a time. The address holds the page's cursor and place.

import { address } from "../lib/address.js";
import { count } from "../lib/format.js";
import { html } from "../lib/html.js";

export const PAGE = 50;
export const FIRST_PAGE = { cursor: null, start: null };

// The API gives only the next cursor. A page that was opened from a link can go back only to the first.
const pageBefore = new Map();

export function Pager({ length, total, next }) {
  const { cursor } = address.view;
  const start = Number(address.view.start) || 0;
  const place = length ? `${count(start + 1)} to ${count(start + length)}${total ? ` of ${count(total)}` : ""}` : "";
  if (!cursor && !next) return html`<p class="muted" role="status">${place}</p>`;
  const here = address.with({ record: null });
  const following = next && address.with({ cursor: next, start: start + length, record: null });
  const previous = cursor && pageBefore.get(here);
  // A link that cannot be used keeps the focus that it had.
  const step = (label, href, onClick) =>
    html`<a class="button small" href=${href || here} aria-disabled=${!href} onClick=${onClick}>${label}</a>`;
  return html`
    <div class="pager">
      <span class="muted" role="status">${place}</span>
      ${cursor && !previous ? step("First page", address.with(FIRST_PAGE)) : step("Previous", previous)}
      ${step("Next", following, () => pageBefore.set(following, here))}
    </div>
  `;
}
