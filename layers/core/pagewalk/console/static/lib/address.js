// The address holds the screen and its view, as in #/sources/ID/records?q=nurse, so that Back and links work.

import { search } from "./api.js";
import { drawn } from "./html.js";
import { takeKeyFromAddress } from "./key.js";
import { Store } from "./store.js";

const TABLE = "main .scroller:has(> .data)";

class Address extends Store {
  path = null;
  view = {};
  /** Asked before the path changes. A screen sets it while it has edits that are not saved. */
  mayLeave = null;
  #left = new Map();

  get unsaved() {
    return Boolean(this.mayLeave);
  }

  get href() {
    return hrefOf(this.path, this.view);
  }

  /** This screen, with some of its view changed. */
  with(changes) {
    return hrefOf(this.path, { ...this.view, ...changes });
  }

  /** A screen as it was last seen, with its search and its page. */
  backTo(path) {
    return path === this.path ? this.href : (this.#left.get(path)?.href ?? hrefOf(path));
  }

  go(href) {
    location.hash = href;
  }

  replace(href) {
    history.replaceState(null, "", href);
    return this.follow();
  }

  follow = async () => {
    // A new key for a tab that is already open changes nothing else.
    if (takeKeyFromAddress() && this.path) return history.replaceState(null, "", this.href);
    const [, path, query] = /^#?([^?]*)\??(.*)$/s.exec(location.hash || "#/");
    const moves = path !== this.path;
    if (moves && this.mayLeave && !(await this.mayLeave(path))) return history.pushState(null, "", this.href);
    if (moves) this.#noteThePlace();
    Object.assign(this, { path, view: Object.fromEntries(new URLSearchParams(query)) });
    this.changed();
    if (moves) await this.#findThePlace();
  };

  #noteThePlace() {
    const { scrollLeft = 0, scrollTop = 0 } = document.querySelector(TABLE) ?? {};
    const href = this.with({ record: null, setting: null });
    this.#left.set(this.path, { href, page: scrollY, table: [scrollLeft, scrollTop] });
  }

  async #findThePlace() {
    await drawn();
    const left = this.#left.get(this.path);
    const { page = 0, table = [0, 0] } = left?.href === this.href ? left : {};
    if (this.view.setting) return; // the editor goes to it
    if (document.activeElement === document.body) document.querySelector("main").focus({ preventScroll: true });
    scrollTo(0, page);
    document.querySelector(TABLE)?.scrollTo(...table);
  }
}

export const hrefOf = (path, view) => `#${path}${search(view)}`;
export const address = new Address();
