// Preact, with htm's templates in place of JSX. A string only ever becomes text, never markup.

import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export { render } from "../vendor/preact.js";
export { useLayoutEffect, useMemo, useReducer, useRef, useState } from "../vendor/hooks.js";

export const html = htm.bind(h);

/** Settles once the changes made so far are on the page: Preact has already queued their drawing. */
export const drawn = () => Promise.resolve();

export async function focus(selector) {
  await drawn();
  document.querySelector(selector)?.focus();
}
