// Numbers and times in words.

import { html } from "./html.js";

const numbers = new Intl.NumberFormat("en");
const relative = new Intl.RelativeTimeFormat("en");
const UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];

export const count = (number) => numbers.format(number);
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
/** One that opens with a setting's name, such as forEach.source, is left as it is. */
export const sentence = (text) => (/^[a-z]+[.[A-Z]\w/.test(text) ? text : capital(text));

export const runNumber = (run) => parseInt(run, 10);
export const runName = (run) => `Run ${runNumber(run)}`;

/** Never rounded to all or to nothing. */
export function percent(share) {
  return share > 0 && share < 0.01 ? "<1%" : `${Math.floor(share * 100 + 1e-9)}%`;
}

export function moment(iso) {
  const parts = { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" };
  return new Date(iso).toLocaleString("en-GB", { ...parts, timeZoneName: "short" });
}

export function fromNow(iso) {
  const seconds = (new Date(iso) - Date.now()) / 1000;
  const [unit, length] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  if (!unit) return seconds > 0 ? "within a minute" : "just now";
  return relative.format(Math.round(seconds / length), unit);
}

export const when = (iso) => html`<time datetime=${iso} title=${moment(iso)}>${fromNow(iso)}</time>`;

export function elapsed(from, to) {
  const seconds = Math.round(((to ? new Date(to) : Date.now()) - new Date(from)) / 1000);
  if (seconds < 1) return "under 1 s";
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}
