// A choice among the other sources, for one that follows another.

import { html } from "../lib/html.js";
import { useGet } from "../lib/resource.js";
import { Select } from "./controls.js";

export function SourceChoice({ place, ...props }) {
  const { data } = useGet("");
  const names = (data ?? []).filter(({ id }) => id !== place.form.stored?.id).map(({ name }) => name);
  const unknown = typeof place.value === "string" && place.value && !names.includes(place.value);
  const choices = [
    ["", data && !names.length ? "There is no other source" : "Choose a source"],
    unknown && [place.value, data ? `${place.value} (no such source)` : place.value],
    ...names.map((name) => [name, name]),
  ];
  return html`<${Select} place=${place} choices=${choices.filter(Boolean)} ...${props} />`;
}
