// The filter of the Records screen, which the address holds as JSON: {column: [values]}.

import { address } from "../lib/address.js";
import { count } from "../lib/format.js";
import { html, useState } from "../lib/html.js";
import { asText, isObject, member, valueOrText } from "../lib/json.js";
import { Icon } from "../ui/icons.js";
import { Bar, Button, Card } from "../ui/widgets.js";
import { FIRST_PAGE } from "./pager.js";

const AT_FIRST = 6;

function currentFilter() {
  const filter = valueOrText(address.view.filter ?? "", isObject);
  return isObject(filter) ? filter : {};
}

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const chosen = (name) => [member(currentFilter(), name) ?? []].flat();

/** The address with this value of a column in the filter, or out of it. */
export function filterLink(name, value, wanted) {
  const others = chosen(name).filter((each) => !same(each, value));
  const columns = Object.entries({ ...currentFilter(), [name]: wanted ? [...others, value] : others });
  const left = columns.filter(([, values]) => values?.length);
  return address.with({
    filter: left.length ? JSON.stringify(Object.fromEntries(left)) : null,
    record: null,
    ...FIRST_PAGE,
  });
}

export function ActiveFilters() {
  const chip = (name, value) => {
    const words = `${name}: ${value === null ? "no value" : asText(value)}`;
    return html`
      <a class="chip" href=${filterLink(name, value, false)} aria-label="Stop filtering by ${words}">
        <span class="clipped">${words}</span><${Icon} name="close" />
      </a>
    `;
  };
  const chips = Object.keys(currentFilter()).flatMap((name) => chosen(name).map((value) => chip(name, value)));
  return chips.length > 0 && html`<div class="buttons">${chips}</div>`;
}

export function Facets({ facets, sizes }) {
  const counted = Object.entries(facets).filter(([, values]) => values.length);
  const facet = ([name, values]) =>
    html`<${Facet} key=${name} name=${name} values=${values} size=${member(sizes, name)} />`;
  return counted.length > 0 && html`<${Card} title="Facets">${counted.map(facet)}<//>`;
}

function Facet({ name, values, size }) {
  const [unfolded, setUnfolded] = useState(false);
  const isChosen = (value) => chosen(name).some((each) => same(each, value));
  const shown = values.filter(({ value }, at) => unfolded || at < AT_FIRST || isChosen(value));
  const most = Math.max(...values.map((each) => each.count));
  const entry = ({ value, count: number }) => {
    const words = value === null ? "No value" : asText(value);
    return html`
      <li key=${JSON.stringify(value)}>
        <label>
          <input type="checkbox" checked=${isChosen(value)}
            onChange=${({ target }) => address.go(filterLink(name, value, target.checked))} />
          <span class="clipped" title=${words}>${words}</span> <span class="muted">${count(number)}</span>
        </label>
        <${Bar} label="Share of ${words}" value=${number} max=${most || 1} />
      </li>
    `;
  };
  return html`
    <div class="facet" role="group" aria-label=${name}>
      <h3>${name}</h3>
      <ul>${shown.map(entry)}</ul>
      ${size > values.length && html`<p class="hint">The commonest ${shown.length} of ${count(size)} values.</p>`}
      ${(unfolded || shown.length < values.length) && html`
        <${Button} kind="link" onClick=${() => setUnfolded(!unfolded)}>
          ${unfolded ? "Fewer" : `${values.length - shown.length} more`}
        <//>
      `}
    </div>
  `;
}
