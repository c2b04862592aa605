// What a click in the reply does to the manifest.

import { h } from "../lib/dom.js";
import { isNumber } from "../lib/json.js";
import { dialog } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";

const USES = {
  totalPath: "The total number of records",
  nextPath: "The link to the next page",
  cursorPath: "The cursor for the next page",
  hasMorePath: "The flag that there is more",
};
const MODE_OF = { nextPath: "link", cursorPath: "cursor" };
const ISO_INSTANT = /^\d{4}-\d\d-\d\d(T\d\d:\d\d|$)/;
const STEP = /\[("(?:[^"\\]|\\.)*")\]|\['([^']*)'\]|([^.[\]]+)/g;
const MAX_LONG = 2n ** 63n - 1n;

export class Picker {
  constructor(manifest) {
    this.manifest = manifest;
    this.records = manifest.at("records").value ?? "$";
  }

  offersList(keys) {
    return keys.every((key) => typeof key === "string") && after(keys, this.records)?.length !== 0;
  }

  list(keys) {
    this.manifest.at("records").set(spell(keys));
    toast(`The records path is now ${spell(keys)}. Send again to see the rows.`);
  }

  value(keys, value) {
    const inItem = insideItem(keys, this.records);
    const inRecord = inItem && after(inItem, this.manifest.at("record").value ?? "$");
    return inRecord ? addField(this.manifest, inRecord, value) : offerToPaging(this.manifest.at("paging"), keys);
  }
}

/** `level` is the manifest, or the `expand` whose items hold the value. */
function addField(level, keys, value) {
  const expanded = level.at("expand", "path").value;
  const inItem = expanded && insideItem(keys, expanded);
  if (inItem) return addField(level.at("expand"), inItem, value);
  const fields = level.at("fields");
  const path = spell(keys);
  const existing = fields.list.find((field) => (field?.path ?? field?.name) === path);
  if (existing) return toast(`${path} is already the field ${existing.name}.`);
  const base = keys.filter((key) => typeof key === "string").join("_") || "value";
  let name = base;
  for (let number = 2; fields.list.some((field) => field?.name === name); number++) name = `${base}_${number}`;
  const multiValued = keys.some((key) => typeof key === "number") || undefined;
  fields.append({ name, path, type: typeOf(value), multiValued });
  const closes = fields.list.length === 1 && !fields.form.manifest.at("keepOthers").value;
  toast(`Added the field ${name}.${closes ? " Only the fields that you list are published." : ""}`);
}

function typeOf(value) {
  if (typeof value === "boolean") return "BOOL";
  if (!isNumber(value)) return ISO_INSTANT.test(value) ? "DATE" : "STRING";
  const digits = /^-?(\d+)$/.exec(value)?.[1];
  if (!digits) return "DOUBLE";
  return BigInt(digits) > MAX_LONG ? "STRING" : "LONG";
}

async function offerToPaging(paging, keys) {
  const options = Object.entries(USES).map(([key, label]) => h("option", { value: key }, label));
  const body = [
    h("p", h("code", spell(keys)), " is not inside a record, so it cannot be a field. Paging can use it."),
    h("label.field", h("span.label", "Use it as"), h("select", { name: "key" }, options)),
  ];
  const answer = await dialog({ title: "Use this value for paging?", body, accept: "Use it", cancel: "Cancel" });
  if (!answer) return;
  const key = answer.get("key");
  paging.at(key).set(spell(keys));
  if (MODE_OF[key]) paging.at("mode").set(MODE_OF[key]);
}

/** The keys within one item of the list at the path, or null if they lead elsewhere. */
function insideItem(keys, path) {
  const rest = after(keys, path);
  if (!rest?.length) return null;
  // A pointer or a star yields an object's values; any other path to an object is one record.
  const itemised = typeof rest[0] === "number" || String(path).startsWith("/");
  return itemised ? rest.slice(1) : rest;
}

/** The keys that are left once the path has been followed, or null. A path passes through any list on its way. */
function after(keys, path) {
  let rest = keys;
  for (const step of stepsOf(String(path))) {
    while (typeof rest[0] === "number" && !/^-?\d+$/.test(step)) rest = rest.slice(1);
    if (!rest.length || (step !== "*" && step !== String(rest[0]))) return null;
    rest = rest.slice(1);
  }
  return rest;
}

function stepsOf(path) {
  if (path.startsWith("/"))
    return path
      .split("/")
      .slice(1)
      .map((key) => key.replace(/~1/g, "/").replace(/~0/g, "~"));
  const steps = path.replace(/^\$(?=$|[.[])|\[\*\]/g, "").matchAll(STEP);
  return [...steps].map(([, quoted, single, bare]) => (quoted ? JSON.parse(quoted) : (single ?? bare)));
}

/** The path to what the keys lead to, in every item of the lists on the way. */
function spell(keys) {
  const part = (key) => {
    if (typeof key === "number") return "[]";
    return /^[\p{L}_][\p{L}\p{N}_-]*$/u.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  };
  return keys.map(part).join("").replace(/^\./, "") || "$";
}
