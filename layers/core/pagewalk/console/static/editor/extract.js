// What a row is: where the records are, and which of their values become fields.

import { h } from "../lib/dom.js";
import { asText } from "../lib/json.js";
import { code, grid, group, list, listButtons, number, rarely, select, text, toggle } from "./controls.js";
import { problemsAt } from "./problems.js";

const TYPES = ["STRING", "TEXT", "INT", "LONG", "FLOAT", "DOUBLE", "BOOL", "DATE", "CURRENCY", "JSON"];
const ROLES = { "": "No role", TITLE: "Title", SUMMARY: "Summary", BODY: "Body" };

export function extractSection(manifest) {
  const any = (...keys) => keys.some((key) => manifest.at(key).value !== undefined);
  return [
    grid(
      code(manifest.at("records"), "Records path", { placeholder: "$", hint: "Where the list is, as in data.rows." }),
      idPaths(manifest.at("id"), "Id path", "What tells records apart. Commas join several."),
    ),
    fields(manifest.at("fields"), "field", "With none, every key becomes a column and its type is inferred."),
    any("fields", "keepOthers") && toggle(manifest.at("keepOthers"), "Keep the other keys as columns too"),
    rarely("One row per item of a list", any("expand"), expansion(manifest.at("expand"), 1)),
    rarely(
      "More about rows",
      any("record", "columnsPath", "exclude", "flatten", "idReplace", "separator", "emptyAsNull"),
      grid(
        code(manifest.at("record"), "Record inside each item", { placeholder: "node" }),
        code(manifest.at("columnsPath"), "Path to the column names", { hint: "For records that are lists." }),
        list(manifest.at("exclude"), "Paths to leave out", { code: true, hint: "They are never stored or shown." }),
        number(manifest.at("flatten", "depth"), "Flatten depth", { placeholder: "3" }),
        text(manifest.at("idReplace", "pattern"), "Replace in ids", { code: true, hint: "A regular expression." }),
        text(manifest.at("idReplace", "with"), "Replace with", { code: true }),
        text(manifest.at("separator"), "Separator of lists in CSV", { placeholder: ";" }),
      ),
      toggle(manifest.at("flatten", "arrays"), "Keep arrays as JSON text", { usual: true }),
      toggle(manifest.at("flatten", "dates"), "Read instants that carry a zone as dates"),
      toggle(manifest.at("emptyAsNull"), "Treat empty text as a missing value", { usual: true }),
    ),
  ];
}

function idPaths(place, label, hint) {
  return list(place, label, { code: true, hint, read: (paths) => (paths.length > 1 ? paths : paths[0]) });
}

function expansion(expand, level) {
  const named = (label) => (level > 1 ? `${label}, level ${level}` : label);
  const path = code(expand.at("path"), named("List to expand"), { placeholder: "lineItems.nodes" });
  if (!expand.value) return group(expand, null, grid(path));
  return group(
    expand,
    null,
    grid(
      path,
      idPaths(expand.at("id"), named("Id path of an item"), "Empty to use its position."),
      code(expand.at("hasMorePath"), named("Flag that the list is cut short")),
    ),
    toggle(expand.at("keepEmpty"), named("Keep one row for a record with no items"), { usual: true }),
    fields(expand.at("fields"), level > 1 ? `level ${level} field` : "item field", "With none, every key is kept."),
    expansion(expand.at("expand"), level + 1),
  );
}

function fields(place, noun, whenEmpty) {
  const buttons = listButtons(place, noun, () => ({ name: "" }));
  const rows = place.list.map((_, at) => fieldRow(place.at(at), `${noun} ${at + 1}`, buttons.remove(at)));
  const title = place.keys.length > 2 ? "Fields of an item" : "Fields";
  return group(place, title, rows.length ? h("div.rows", rows) : h("p.hint", whenEmpty), buttons.add);
}

function fieldRow(place, which, remove) {
  const unlabelled = (placeholder) => ({ hideLabel: true, placeholder });
  const types = Object.fromEntries(TYPES.map((type) => [type, type]));
  const flag = (key, label) => toggle(place.at(key), [label, h("span.unseen", ` (${which})`)]);
  const dated = place.at("type").is("DATE") || place.at("format").value || place.at("timezone").value;
  return h(
    "div.field-row",
    { "data-path": place.path },
    text(place.at("name"), `Name of ${which}`, unlabelled("Name")),
    code(place.at("path"), `Path of ${which}`, unlabelled(asText(place.at("name").value) || "Path")),
    select(place.at("type"), `Type of ${which}`, types, unlabelled()),
    remove,
    h(
      "div.flags",
      flag("facet", "Facet"),
      flag("multiValued", "List"),
      flag("mandatory", "Mandatory"),
      select(place.at("role"), `Role of ${which}`, ROLES, unlabelled()),
      dated && text(place.at("format"), `Date format of ${which}`, unlabelled("ISO 8601, or a format")),
      dated && text(place.at("timezone"), `Time zone of ${which}`, unlabelled("UTC, or a zone")),
      problemsAt(place),
    ),
  );
}
