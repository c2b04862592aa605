// When a source runs, and its next times in words.

import * as api from "../lib/api.js";
import { capital, moment } from "../lib/format.js";
import { html } from "../lib/html.js";
import { isObject, parse } from "../lib/json.js";
import { useResource } from "../lib/resource.js";
import { useSettled } from "../lib/store.js";
import { Code, Grid, Group, Select, toNumber } from "./controls.js";
import { SourceChoice } from "./source-choice.js";

const KINDS = {
  "": "The default",
  every: "At an interval",
  cron: "At set times (cron)",
  after: "After another source",
  manual: "Only by hand",
};

export function ScheduleSection({ form }) {
  const place = form.at("schedule");
  const kind = (isObject(place.value) ? Object.keys(KINDS).find((key) => key in place.value) : place.value) ?? "";
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const starts = { every: { every: "PT1H" }, cron: { cron: "0 6 * * *", timezone: timeZone }, after: { after: "" } };
  const choose = (word) => place.switchKind(kind, word, (earlier) => earlier ?? starts[word] ?? (word || undefined));
  // An emptied control keeps its key, which is what says the kind.
  const own = { place: place.at(kind), changed: () => place.at(kind).value ?? place.at(kind).set("") };
  const interval = "As in PT15M, PT6H, P1D, or milliseconds.";
  return html`
    <${Group} place=${place}>
      <${Select} place=${place.at("kind")} label="Runs" choices=${Object.entries(KINDS)} value=${kind}
        choose=${choose} />
      <${Grid}>
        ${kind === "every" && html`<${Code} ...${own} label="Every" read=${toNumber} hint=${interval} />`}
        ${kind === "cron" && html`
          <${Code} ...${own} label="Cron expression" />
          <${Code} place=${place.at("timezone")} label="Time zone" placeholder="UTC" />
        `}
        ${kind === "after" && html`
          <${SourceChoice} place=${own.place} label="After" choose=${(name) => own.place.set(name)} />
        `}
      <//>
      <${NextTimes} form=${form} />
    <//>
  `;
}

function NextTimes({ form: { source, stored, paused } }) {
  const asked = useSettled(JSON.stringify({ id: stored?.id, schedule: source.schedule, enabled: !paused }));
  const load = () => api.post("/check/schedule", parse(asked));
  const { data, error } = useResource(`schedule ${asked}`, load, { mark: stored?.revision });
  const times = [data?.atOnce && "at once", ...(data?.next ?? []).map(moment)].filter(Boolean).slice(0, 3);
  const next = paused ? "It is paused, so it runs only by hand." : times.length > 0 && `Next: ${times.join(" · ")}`;
  const words = data && html`<p>${capital(data.text)}</p><p class="hint">${next}</p>`;
  const refusal = error && html`<p class="muted">${capital(error.problems[0].message)}</p>`;
  return html`<div role="status">${refusal || words}</div>`;
}
