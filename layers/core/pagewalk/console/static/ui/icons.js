// Line drawings on a 16 by 16 grid.

import { html } from "../lib/html.js";

const PATHS = {
  alert: "M8 2.2 1.8 13.3h12.4zM8 6.5v3M8 11.4v.1",
  check: "m3 8.5 3.2 3.2L13 4.8",
  close: "m4 4 8 8M12 4l-8 8",
  download: "M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M3 13.5h10",
  down: "M8 3v10M4.5 9.5 8 13l3.5-3.5",
  filter: "M2.5 3.5h11L9.3 8.5v4.2l-2.6-1.2v-3z",
  info: "M8 2a6 6 0 1 0 .01 0M8 7.5v3.5M8 5.2v.1",
  lock: "M3.5 7.2h9v6.3h-9zM5.5 7.2V5a2.5 2.5 0 0 1 5 0v2.2",
  more: "M3 7.4a.6.6 0 1 0 .01 0M8 7.4a.6.6 0 1 0 .01 0M13 7.4a.6.6 0 1 0 .01 0",
  note: "M3 4.5h10M3 8h10M3 11.5h6",
  play: "M5 3.2v9.6L12.8 8z",
  plus: "M8 3v10M3 8h10",
  stop: "M4 4h8v8H4z",
  up: "M8 13V3M4.5 6.5 8 3l3.5 3.5",
  upload: "M8 10.7v-8M4.8 5.7 8 2.5l3.2 3.2M3 13.5h10",
};

export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
