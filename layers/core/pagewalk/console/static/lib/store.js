// State that lives outside components, such as edits that must outlast a look at another tab.

import { useLayoutEffect, useReducer, useState } from "./html.js";

export class Store {
  #listeners = new Set();

  changed() {
    this.#listeners.forEach((listener) => listener());
  }

  subscribe(listener) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

/** Draws the component again whenever the store changes. */
export function useStore(store) {
  const [, redraw] = useReducer((times) => times + 1, 0);
  useLayoutEffect(() => store?.subscribe(redraw), [store]);
  return store;
}

/** The value, once it has stayed the same for a moment. */
export function useSettled(value, milliseconds = 300) {
  const [settled, settle] = useState(value);
  useLayoutEffect(() => {
    const timer = setTimeout(settle, milliseconds, value);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
