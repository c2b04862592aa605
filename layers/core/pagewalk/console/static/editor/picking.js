// What a click in the reply does to the manifest.

import { html } from "../lib/html.js";
import { isContainer, isObject, member } from "../lib/json.js";
import { ask } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";
import { showSetting } from "./notes.js";
import { after, insideItem, isIndex, spell, stepsOf } from "./paths.js";

const USES = {
  totalPath: "The total number of records",
  nextPath: "The link to the next page",
  cursorPath: "The cursor for the next page",
  hasMorePath: "The flag that there is more",
};
const MODE_OF = { nextPath: "link", cursorPath: "cursor" };

export class Picker {
  /** `types` has the reply's shape, and for each value the type that fits all that were fetched in its place. */
  constructor(form, reply, types) {
    Object.assign(this, { form, reply, types, manifest: form.manifest });
  }

  get records() {
    return this.manifest.at("records").value ?? "$";
  }

  offersList(keys, value) {
    const reachable = keys.length === 1 || !keys.some(isIndex);
    return Array.isArray(value) && isContainer(value[0]) && reachable && after(keys, this.records)?.length !== 0;
  }

  /** The fields and the id that were picked from inside this list follow it. */
  list(keys) {
    const { manifest } = this;
    const inRecord = after(keys, this.records);
    manifest.at("records").set(spell(keys));
    if (!manifest.at("columnsPath").value) manifest.at("columnsPath").set(this.#namesBeside(keys));
    if (inRecord) this.#moveInto(`${spell(inRecord)}[]`);
    toast(`The records path is now ${spell(keys)}. Send again to see the rows.`);
    this.#show(manifest.at("records"));
  }

  value(keys) {
    const inItem = insideItem(keys, this.records);
    const inRecord = inItem && after(inItem, this.manifest.at("record").value ?? "$");
    if (!inRecord) return this.#offerToPaging(keys);
    this.#addField(this.manifest, inRecord, keys.reduce(member, this.types) ?? "STRING");
  }

  #show(place) {
    if (this.form.section !== "Manifest") showSetting(this.form, place.path, false);
  }

  /** For rows that are lists: the path of a list of as many names beside them, if there is one. */
  #namesBeside(keys) {
    const [row] = keys.reduce(member, this.reply);
    const parent = keys.slice(0, -1).reduce(member, this.reply);
    if (!Array.isArray(row) || !isObject(parent)) return undefined;
    const fits = (names) =>
      Array.isArray(names) && names.length === row.length && names.every((name) => typeof name === "string");
    const key = Object.keys(parent).find((key) => fits(parent[key]));
    return key && spell([...keys.slice(0, -1), key]);
  }

  /** Once `columnsPath` is set, a cell is known by its column's name and no longer by its position. */
  #byName(path) {
    const columnsPath = this.manifest.at("columnsPath").value;
    if (typeof columnsPath !== "string") return path;
    const step = (value, key) =>
      Array.isArray(value) && !/^\d+$/.test(key) ? value.map((each) => member(each, key)) : member(value, key);
    const names = stepsOf(columnsPath).reduce(step, this.reply);
    return path.replace(/^\[(\d+)\]/, (_, at) => spell([String(member(names, at) ?? `column${Number(at) + 1}`)]));
  }

  #moveInto(prefix) {
    const moved = (path) =>
      typeof path === "string" && path.startsWith(prefix) && this.#byName(path.slice(prefix.length).replace(/^\./, ""));
    const [fields, id] = [this.manifest.at("fields"), this.manifest.at("id")];
    if (moved(id.value)) id.set(moved(id.value));
    for (const field of fields.list.map((_, at) => fields.at(at))) {
      const [before, path] = [field.at("path").value, moved(field.at("path").value)];
      if (!path) continue;
      if (field.at("name").value === nameFor(before)) field.at("name").set(freeName(fields, path));
      field.at("path").set(path);
      field.at("multiValued").set(path.includes("[]") || undefined);
    }
  }

  /** `level` is the manifest, or the `expand` whose items hold the value. */
  #addField(level, keys, type) {
    const expanded = level.at("expand", "path").value;
    const inItem = expanded && insideItem(keys, expanded);
    if (inItem) return this.#addField(level.at("expand"), inItem, type);
    const fields = level.at("fields");
    const path = level === this.manifest ? this.#byName(spell(keys)) : spell(keys);
    const existing = fields.list.find((field) => (field?.path ?? field?.name) === path);
    if (existing) return toast(`${path} is already the field ${existing.name}.`);
    const name = freeName(fields, path);
    fields.append({ name, path, type, multiValued: path.includes("[]") || undefined });
    const closes = fields.list.length === 1 && !this.manifest.at("keepOthers").value;
    toast(`Added the field ${name}.${closes ? " Only the fields that you list are published." : ""}`);
    this.#show(fields.at(fields.list.length - 1));
  }

  async #offerToPaging(keys) {
    const options = Object.entries(USES).map(([key, label]) => html`<option value=${key}>${label}</option>`);
    const body = html`
      <p><code>${spell(keys)}</code> is not inside a record, so it cannot be a field. Paging can use it.</p>
      <label class="field"><span class="label">Use it as</span><select name="key" autofocus>${options}</select></label>
    `;
    const answer = await ask({ title: "Use this value for paging?", body, accept: "Use it", cancel: "Cancel" });
    if (!answer) return;
    const [paging, key] = [this.manifest.at("paging"), answer.get("key")];
    paging.at(key).set(spell(keys));
    if (MODE_OF[key]) paging.at("mode").set(MODE_OF[key]);
    this.#show(paging.at(key));
  }
}

function nameFor(path) {
  const word = (step) => (/^\d+$/.test(step) && path.includes(`[${step}]`) ? `column${Number(step) + 1}` : step);
  return stepsOf(path).map(word).join("_") || "value";
}

function freeName(fields, path) {
  const base = nameFor(path);
  let name = base;
  for (let number = 2; fields.list.some((field) => field?.name === name); number++) name = `${base}_${number}`;
  return name;
}
