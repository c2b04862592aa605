// One key of the source being edited. Controls change the source only through places, one key at a time,
// so whatever the form does not show stays as it was.

import { asText, isObject, member } from "../lib/json.js";

/** Whether the path is `outer`, or that of something inside it. */
export const isWithin = (path, outer) => `${path}.`.startsWith(`${outer}.`) || path.startsWith(`${outer}[`);

export class Place {
  constructor(form, keys) {
    this.form = form;
    this.keys = keys;
    this.path = keys.map((key, at) => (typeof key === "number" ? `[${key}]` : at ? `.${key}` : key)).join("");
    this.id = keys.join("-");
  }

  at(...keys) {
    return new Place(this.form, [...this.keys, ...keys]);
  }

  get parent() {
    return new Place(this.form, this.keys.slice(0, -1));
  }

  get value() {
    return this.keys.reduce(member, this.form.source) ?? undefined;
  }

  get list() {
    return Array.isArray(this.value) ? this.value : [];
  }

  /** Enum values are read in any letter case. */
  is(...words) {
    return words.some((word) => word.toLowerCase() === asText(this.value).toLowerCase());
  }

  /** Undefined removes the key, and any section that is left empty. */
  set(value) {
    this.#write(value);
    this.form.edited(this);
  }

  #write(value) {
    const key = this.keys.at(-1);
    const { parent } = this;
    if (value !== undefined) {
      if (typeof key === "string" && !isObject(parent.value)) parent.#write({});
      parent.value[key] = value;
    } else if (isObject(parent.value)) {
      delete parent.value[key];
      const section = parent.keys.length > 1 && typeof parent.keys.at(-1) === "string";
      if (section && !Object.keys(parent.value).length) parent.#write(undefined);
    }
  }

  /**
   * Goes from one kind of value to another. What is left is set aside, so that looking at another kind loses nothing.
   * `next(earlier)` gives the new value, from what was set aside for that kind, if anything.
   */
  switchKind(from, to, next) {
    const { aside, secrets, typed, unreadable } = this.form;
    const unread = unreadable.filter(({ path }) => isWithin(path, this.path)).map((place) => place.typed);
    aside.set(`${this.path}.${from}`, { value: this.value, unread });
    const earlier = aside.get(`${this.path}.${to}`);
    this.forgetTyping();
    secrets.droppingUnused(() => this.set(next(earlier?.value)));
    for (const entry of earlier?.unread ?? []) typed.set(entry.place.path, { ...entry, pending: false });
  }

  append(item) {
    this.set([...this.list, item]);
  }

  /** The items after it move up, so nothing that was noted by position holds any longer. */
  removeAt(index) {
    const { form } = this;
    for (const path of form.aside.keys()) if (isWithin(path, this.path)) form.aside.delete(path);
    form.problems = form.problems.filter(({ anchor }) => !isWithin(anchor, this.path));
    const rest = this.list.toSpliced(index, 1);
    this.set(rest.length ? rest : undefined);
  }

  /** What was typed here, as `input` with any `error`, for as long as the value is the one that it gave. */
  get typed() {
    const entry = this.form.typed.get(this.path);
    return entry && entry.gave === JSON.stringify(this.value) ? entry : undefined;
  }

  /** Forgets what was typed here and at every place within. */
  forgetTyping() {
    const { typed } = this.form;
    for (const path of typed.keys()) if (isWithin(path, this.path)) typed.delete(path);
  }

  remember(input, state) {
    this.form.typed.set(this.path, { place: this, input, ...state, gave: JSON.stringify(this.value) });
    this.form.changed();
  }
}
