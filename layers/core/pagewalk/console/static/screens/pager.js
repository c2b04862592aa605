// The way through a list that the API gives a page at a time. The address holds the page's cursor and place.

import { address } from "../lib/address.js";
import { search } from "../lib/api.js";
import { count } from "../lib/format.js";
import { html } from "../lib/html.js";
import { useResource } from "../lib/resource.js";

const PAGE = 50;
export const FIRST_PAGE = { cursor: null, start: null };

// The API gives only the next cursor. A page that was opened from a link can go back only to the first.
const pageBefore = new Map();

/** The page that the address names. It carries its own `start`, since the last one stays on show while it loads. */
export function usePage(path, query, load, options) {
  const { cursor, start } = address.view;
  const asked = { ...query, cursor, limit: PAGE };
  const key = path + search(asked);
  return useResource(key, async () => ({ ...(await load(path, asked)), key, start: Number(start) || 0 }), options);
}

export function Pager({ pages, length, total }) {
  const { cursor } = address.view;
  const { start } = pages.data;
  const next = !pages.stale && pages.data.next;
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
