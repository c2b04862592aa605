// Where the records are sent, besides the dataset.

import { html } from "../lib/html.js";
import { AddButton, Grid, Group, List, RemoveButton, Text } from "./controls.js";
import { Variant, settingOf } from "./settings.js";

export function DestinationsSection({ form }) {
  const list = form.at("destinations");
  const names = settingOf(form, "Source", "destinations").forms.toReversed();
  const places = list.list.map((_, at) => list.at(at));
  const [sites, locale] = [form.at("turSNSites"), form.at("locale")];
  const destination = (place, at) => html`
    <div class="destination" role="group" aria-label="Settings of destination ${at + 1}">
      <${Variant} place=${place} names=${names} label="Destination ${at + 1}" />
      <${RemoveButton} place=${place} noun="destination" />
    </div>
  `;
  // What is being typed stays on show, even once it is emptied.
  const inUse = [sites, locale].some((place) => place.value?.length || place.typed);
  return html`
    <p class="hint">The records are always kept as a dataset. A destination is also sent every change.</p>
    <${Group} place=${list}>
      ${places.map(destination)}
      <${AddButton} place=${list} noun="destination" blank=${() => ({ type: form.forms[names[0]].word })} />
    <//>
    ${(inUse || places.some((place) => place.at("type").is("turing"))) && html`
      <${Grid}>
        <${List} place=${sites} label="Turing sites" hint="With commas between." />
        <${Text} place=${locale} label="Turing locale" hint="As in pt_BR." />
      <//>
    `}
  `;
}
