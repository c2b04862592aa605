// What a row is: where the records are, and which of their values become fields.

import { html } from "../lib/html.js";
import { asText } from "../lib/json.js";
import { Fold } from "../ui/widgets.js";
import { AddButton, Code, Grid, Group, List, RemoveButton, Select, Text, Toggle } from "./controls.js";
import { notesAt } from "./notes.js";
import { Settings, settingOf } from "./settings.js";

/** `elsewhere` are the manifest's keys that other sections draw. This one draws all the rest. */
export function RecordsSection({ form, elsewhere }) {
  const { manifest } = form;
  const except = [...elsewhere, "records", "id", "fields", "keepOthers", "expand"];
  const isSet = (key) => manifest.at(key).value !== undefined;
  const others = form.forms.Manifest.settings.filter(({ key }) => !except.includes(key));
  return html`
    <${Grid}>
      <${Code} place=${manifest.at("records")} label="Records path" placeholder="$"
        hint="Where the list is, as in data.rows." />
      <${IdPaths} place=${manifest.at("id")} label="Id path" hint="What tells records apart. Commas join several." />
    <//>
    <${Fields} place=${manifest.at("fields")} title="Fields" noun="field"
      hint="With none, every key becomes a column and its type is inferred." />
    ${["fields", "keepOthers"].some(isSet) && html`
      <${Toggle} place=${manifest.at("keepOthers")} label="Keep the other keys as columns too" />
    `}
    <${Fold} title="One row per item of a list" inUse=${isSet("expand")}>
      <${Expansion} place=${manifest.at("expand")} level=${1} />
    <//>
    <${Fold} title="More about replies and rows" inUse=${others.some(({ key }) => isSet(key))}>
      <${Settings} place=${manifest} name="Manifest" except=${except} unfolded />
    <//>
  `;
}

const IdPaths = (props) => html`<${List} code read=${(paths) => (paths.length > 1 ? paths : paths[0])} ...${props} />`;

function Expansion({ place, level }) {
  const named = (label) => (level > 1 ? `${label}, level ${level}` : label);
  return html`
    <${Group} place=${place}>
      <${Grid}>
        <${Code} place=${place.at("path")} label=${named("List to expand")} placeholder="lineItems.nodes" />
        ${place.value && html`
          <${IdPaths} place=${place.at("id")} label=${named("Id path of an item")} hint="Empty to use its position." />
        `}
      <//>
      ${place.value && html`
        <${Settings} place=${place} name="Expand" except=${["path", "id", "fields", "expand"]} unfolded />
        <${Fields} place=${place.at("fields")} title=${named("Fields of an item")}
          noun=${level > 1 ? `level ${level} field` : "item field"} hint="With none, every key is kept." />
        <${Expansion} place=${place.at("expand")} level=${level + 1} />
      `}
    <//>
  `;
}

function Fields({ place, title, noun, hint }) {
  const rows = place.list.map((_, at) => html`<${FieldRow} place=${place.at(at)} noun=${noun} />`);
  return html`
    <${Group} place=${place} title=${title}>
      ${rows.length ? html`<div>${rows}</div>` : html`<p class="hint">${hint}</p>`}
      <${AddButton} place=${place} noun=${noun} blank=${() => ({ name: "" })} />
    <//>
  `;
}

function FieldRow({ place, noun }) {
  const which = `${noun} ${place.keys.at(-1) + 1}`;
  const bare = (key, label, placeholder) => ({
    place: place.at(key),
    label: `${label} of ${which}`,
    hideLabel: true,
    placeholder,
  });
  const words = (key) => settingOf(place.form, "Field", key).choices.map((word) => [word, word]);
  const flag = (key, label) =>
    html`<${Toggle} place=${place.at(key)} label=${html`${label}<span class="unseen"> (${which})</span>`} />`;
  const dated = place.at("type").is("DATE") || place.at("format").value || place.at("timezone").value;
  return html`
    <div class="field-row" data-path=${place.path}>
      <${Text} ...${bare("name", "Name", "Name")} />
      <${Code} ...${bare("path", "Path", asText(place.at("name").value) || "Path")} />
      <${Select} ...${bare("type", "Type")} choices=${words("type")} />
      <${RemoveButton} place=${place} noun=${noun} />
      <div class="flags">
        ${flag("facet", "Facet")}${flag("multiValued", "List")}${flag("mandatory", "Mandatory")}
        <${Select} ...${bare("role", "Role")} choices=${[["", "No role"], ...words("role")]} />
        ${dated && html`
          <${Text} ...${bare("format", "Date format", "ISO 8601, or a format")} />
          <${Text} ...${bare("timezone", "Time zone", "UTC, or a zone")} />
        `}
      </div>
      ${notesAt(place)}
    </div>
  `;
}
