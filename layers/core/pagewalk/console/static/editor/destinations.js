// Where the records are sent, besides the dataset.

import { h } from "../lib/dom.js";
import { login, typeSelect } from "./auth.js";
import { code, grid, group, listButtons, select, text, toggle } from "./controls.js";
import { credential } from "./secrets.js";

const TYPES = { opensearch: "OpenSearch", turing: "Turing", dataFair: "Data Fair", glue: "Glue table for Athena" };

const SETTINGS = {
  opensearch(place) {
    const auth = place.at("auth");
    const kinds = { "": "No auth", basic: "Basic", sigv4: "AWS SigV4" };
    return [
      code(place.at("url"), "OpenSearch URL"),
      code(place.at("index"), "Index"),
      typeSelect(auth, "OpenSearch auth", kinds),
      auth.at("type").is("basic") && login(auth, "opensearchPassword"),
      auth.at("type").is("sigv4") && code(auth.at("region"), "Region"),
    ];
  },
  turing: (place) => [code(place.at("url"), "Turing URL"), credential(place.at("key"), "Turing key", "turingKey")],
  dataFair: (place) => [
    code(place.at("url"), "Data Fair URL"),
    credential(place.at("key"), "Data Fair key", "dataFairKey"),
    code(place.at("dataset", "id"), "Id of a dataset to update"),
    text(place.at("dataset", "title"), "Or title of one to create"),
    toggle(place.at("drop"), "Replace an editable dataset's lines", { hint: "Removals reach it only this way." }),
  ],
  glue: () => h("p.hint.wide", "Registers the dataset's Iceberg table. On a deployed stack only."),
};

export function destinations(list) {
  const buttons = listButtons(list, "destination", () => ({ type: "opensearch" }));
  const rows = list.list.map((_, at) => destination(list.at(at), `Destination ${at + 1}`, buttons.remove(at)));
  const none = h("p.hint", "The records are always kept as a dataset. A destination is also sent every change.");
  return group(list, "Destinations", rows.length ? rows : none, buttons.add);
}

function destination(place, label, remove) {
  const settings = Object.entries(SETTINGS).find(([type]) => place.at("type").is(type))?.[1];
  const choose = (type) => place.form.secrets.clearing(() => place.set({ type }));
  const controls = grid(select(place.at("type"), label, TYPES, { choose }), settings?.(place));
  return h("div.destination", group(place, null, controls), remove);
}
