// The editor's sections, and which of them each kind of source has.

import { html } from "../lib/html.js";
import { isObject } from "../lib/json.js";
import { Fold, Tabs } from "../ui/widgets.js";
import { Grid, Group, Text } from "./controls.js";
import { DestinationsSection } from "./destinations.js";
import { ManifestText } from "./manifest-text.js";
import { locate } from "./notes.js";
import { CatalogSection, RequestSection } from "./request.js";
import { RecordsSection } from "./rows.js";
import { ScheduleSection } from "./schedule.js";
import { SecretsSection } from "./secrets.js";
import { Setting, Settings, Variant, settingOf } from "./settings.js";
import { SourceChoice } from "./source-choice.js";

const SPLITS = { windows: "Walk by date windows", forEach: "One walk for each value or record" };
const UPDATES = {
  changes: "Fetch only what changed",
  deleted: "Follow the API's deletions",
  sweep: "Guard against mass removal",
  incremental: "Expire records instead of sweeping",
};
const NOT_UNDER_RECORDS = [
  "name",
  "version",
  "file",
  "request",
  "auth",
  "paging",
  "budget",
  ...Object.keys({ ...SPLITS, ...UPDATES }),
];

const formsOf = (form, key) => settingOf(form, "Manifest", key).forms;

const Auth = ({ form }) =>
  html`<${Variant} place=${form.manifest.at("auth")} names=${formsOf(form, "auth")} label="Auth type" optional />`;

const Records = ({ form }) => html`<${RecordsSection} form=${form} elsewhere=${NOT_UNDER_RECORDS} />`;

const Paging = ({ form }) => html`
  <${Variant} place=${form.manifest.at("paging")} names=${formsOf(form, "paging")} label="Paging mode"
    tag="mode" sharing />
  <${Parts} form=${form} titles=${SPLITS} />
`;

const Budget = ({ form }) => html`
  <${Group} place=${form.manifest.at("budget")}>
    <p class="hint">Every call is counted before it is sent, retries and previews too. An empty box is no limit.</p>
    <${Settings} place=${form.manifest.at("budget")} name="Budget" />
  <//>
`;

const Updates = ({ form }) => html`
  <p class="hint">By default each run walks everything, and removes the rows that it has evidence are gone.</p>
  <${Parts} form=${form} titles=${UPDATES} />
`;

const General = ({ form }) => html`
  <${Grid}>
    <${Text} place=${form.at("description")} label="Description" wide />
    <${Setting} place=${form.at()} setting=${settingOf(form, "Source", "keepHistory")} />
    <${Setting} place=${form.at()} setting=${settingOf(form, "Source", "parquetFile")} />
  <//>
`;

/** Objects of the manifest that most sources do without, each folded under its title. */
function Parts({ form, titles }) {
  return Object.entries(titles).map(([key, title]) => {
    const place = form.manifest.at(key);
    const { description, forms } = settingOf(form, "Manifest", key);
    return html`
      <${Fold} key=${key} title=${title} inUse=${isObject(place.value)}>
        <${Group} place=${place} label=${title}>
          <p class="hint">${description}</p>
          <${Settings} place=${place} name=${forms[0]} controls=${{ source: Parent }} unfolded />
        <//>
      <//>
    `;
  });
}

const Parent = ({ place, setting: { key, label, description } }) =>
  html`<${SourceChoice} place=${place.at(key)} label=${label} hint=${description} />`;

const SHARED = { Destinations: DestinationsSection, Secrets: SecretsSection, General };
const SECTIONS = {
  api: {
    Request: RequestSection,
    Auth,
    Records,
    Paging,
    Budget,
    Updates,
    Schedule: ScheduleSection,
    ...SHARED,
    Manifest: ManifestText,
  },
  catalog: { Request: CatalogSection, Schedule: ScheduleSection, ...SHARED },
  file: { Records, ...SHARED, Manifest: ManifestText },
};

export function Sections({ form }) {
  const tabs = Object.entries(SECTIONS[form.mode]).map(([name, Section]) => {
    const locked = form.locked && Section !== ManifestText;
    const body = html`<fieldset class="stack" disabled=${locked}><${Section} form=${form} /></fieldset>`;
    return { name, body, mark: mark(form, name) };
  });
  const choose = (section) => form.update({ section });
  return html`<${Tabs} label="Settings" tabs=${tabs} current=${form.section} choose=${choose} />`;
}

function mark(form, name) {
  const all = [...form.problems, ...form.findings, ...locate(form.unreadable.map(({ path }) => ({ path })))];
  const notes = all.filter(({ section }) => section === name);
  if (!notes.length && !(name === "Secrets" && form.secrets.missing.length)) return null;
  const tone = notes.some(({ level }) => level !== "warning") ? "bad" : "warn";
  return html`<span class="tally ${tone}">!<span class="unseen"> needs a look</span></span>`;
}
