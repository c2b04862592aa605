// Added, updated and removed records, run by run.

import { count, runName, runNumber } from "../lib/format.js";
import { html } from "../lib/html.js";

const SERIES = ["added", "updated", "removed"];
const MIN_SLOTS = 12;

/** The scale is logarithmic: a first load would otherwise flatten every run after it. */
export function Chart({ reports }) {
  const numbers = reports.flatMap((report) => SERIES.map((name) => report[name]));
  if (!numbers.some(Boolean)) return null;
  const most = Math.max(10, ...numbers);
  const powers = Math.ceil(Math.log10(most));
  // One record stands a third of a step high, so that it shows.
  const height = (number) => (number ? ((Math.log10(number) + 0.3) / (powers + 0.3)) * 90 : 0);
  const slot = 100 / Math.max(reports.length, MIN_SLOTS);
  const step = Math.ceil(powers / 4);
  const ticks = Array.from({ length: Math.floor(powers / step) + 1 }, (_, at) => 10 ** (at * step));
  const every = Math.ceil(reports.length / MIN_SLOTS);

  const rule = (number) => {
    const y = `${90 - height(number)}%`;
    return html`
      <line x1="0" x2="100%" y1=${y} y2=${y} />
      ${number > 0 && html`<text class="tick" x="-8" y=${y}>${short(number)}</text>`}
    `;
  };
  const column = (report, at) => {
    const bar = (name, place) => {
      const [x, size] = [(at + 0.14 + place * 0.24) * slot, height(report[name])];
      return html`<rect class=${name} x="${x}%" y="${90 - size}%" width="${slot * 0.22}%" height="${size}%" />`;
    };
    const words = SERIES.map((name) => `${count(report[name])} ${name}`).join(", ");
    const label = at % every === 0 && html`<text x="${(at + 0.5) * slot}%" y="100%">${runNumber(report.run)}</text>`;
    return html`<g><title>${runName(report.run)}: ${words}</title>${SERIES.map(bar)}${label}</g>`;
  };

  return html`
    <figure class="chart">
      <figcaption>
        <span class="muted">Records by run, on a log scale</span>
        <span class="changes">${SERIES.map((name) => html`<span class="change ${name}">${name}</span>`)}</span>
      </figcaption>
      <svg role="img" aria-label="Records added, updated and removed by each run, as listed below">
        ${[0, ...ticks].map(rule)}${reports.map(column)}
      </svg>
    </figure>
  `;
}

const short = (number) => number.toLocaleString("en", { notation: "compact" });
