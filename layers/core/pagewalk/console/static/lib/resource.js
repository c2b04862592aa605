// Data that a component loads, and may keep loading, while it is on the page.

import * as api from "./api.js";
import { useLayoutEffect, useMemo, useRef } from "./html.js";
import { Store, useStore } from "./store.js";

const RETRY_AFTER = 2000;
const MOST_REMEMBERED = 30;
// So that going back to a list shows it at once, where it was scrolled to.
const remembered = new Map();

class Resource extends Store {
  error = null;
  #timer;
  #latest = 0;
  #open = false;

  /** `standIn` is what the component showed before, and stays until this has data of its own. */
  constructor(key, load, pause, standIn) {
    super();
    Object.assign(this, { key, load, pause, data: remembered.get(key) ?? standIn, stale: !remembered.has(key) });
  }

  open() {
    this.#open = true;
    this.refresh();
    return () => {
      this.#open = false;
      this.#stop();
    };
  }

  /** An action may end, and call this, after its screen has gone. */
  refresh = async () => {
    if (!this.#open) return;
    this.#stop();
    const mine = this.#latest;
    const { data, error = null } = await this.load().then(
      (data) => ({ data }),
      (error) => ({ error }),
    );
    if (mine !== this.#latest) return;
    if (!error) remember(this.key, data);
    if (!error || this.stale) this.data = data;
    Object.assign(this, { error, stale: false });
    if (error?.status === 0 || this.pause) this.#wait(error ? RETRY_AFTER : this.pause(data));
    this.changed();
  };

  #stop() {
    clearTimeout(this.#timer);
    this.#latest++;
  }

  #wait(pause) {
    this.#timer = setTimeout(() => (document.hidden ? this.#wait(pause) : this.refresh()), pause);
  }
}

function remember(key, data) {
  remembered.delete(key);
  remembered.set(key, data);
  if (remembered.size > MOST_REMEMBERED) remembered.delete(remembered.keys().next().value);
}

/** Loads again whenever `key` or `mark` changes, and after the milliseconds that `pause(data)` gives. */
export function useResource(key, load, { pause, mark } = {}) {
  const previous = useRef();
  const resource = useMemo(() => new Resource(key, load, pause, previous.current?.data), [key]);
  previous.current = useStore(resource);
  useLayoutEffect(() => resource.open(), [resource, mark]);
  return resource;
}

export const useGet = (path, query, options) =>
  useResource(path + api.search(query), () => api.get(path, query), options);
