// Controls drawn from the API's /forms, so that a new key, paging mode, auth type or destination needs no code here.

import { html } from "../lib/html.js";
import { asText, isObject, valueOrText } from "../lib/json.js";
import { Fold } from "../ui/widgets.js";
import { BasicPaste } from "./basic-paste.js";
import { Amount, Code, Grid, Group, Json, List, Select, Text, Toggle, toNumber } from "./controls.js";
import { Pairs } from "./pairs.js";
import { LoginRequest } from "./request.js";
import { Credential } from "./secrets.js";

const CONTROLS = {
  text: ({ setting, ...props }) => html`<${Text} code suggestions=${setting.choices} ...${props} />`,
  number: Amount,
  switch: ({ setting, ...props }) => html`<${Toggle} usual=${setting.default === true} ...${props} />`,
  choice({ setting, ...props }) {
    const words = setting.default ? new Set([setting.default, ...setting.choices]) : ["", ...setting.choices];
    return html`<${Select} choices=${[...words].map((word) => [word, word || "Not set"])} ...${props} />`;
  },
  secret: Credential,
  list: (props) => html`<${List} code item=${toNumber} ...${props} />`,
  value: (props) => html`<${Code} read=${(typed) => valueOrText(typed.trim(), () => true)} ...${props} />`,
  json: (props) => html`<${Json} rows=${3} ...${props} />`,
  pairs: ({ place, label, hint }) => html`
    <${Group} place=${place} title=${label}>
      <p class="hint">${hint}</p>
      <${Pairs} place=${place} noun="row" guarded />
    <//>
  `,
  form({ place, setting, label, hint }) {
    const [name] = setting.forms;
    return html`
      <${Group} place=${place} title=${label} kind="nested">
        <p class="hint">${hint}</p>
        <${name === "Request" ? LoginRequest : Settings} place=${place} name=${name} />
      <//>
    `;
  },
  variant: ({ place, setting, label }) =>
    html`<${Variant} place=${place} names=${setting.forms} label=${label} optional />`,
};

export const settingOf = (form, name, key) => form.forms[name].settings.find((setting) => setting.key === key);

/** `place` is the object that has the key. */
export function Setting({ place, setting }) {
  const { key, kind, label, description, required } = setting;
  const placeholder = setting.default ? asText(setting.default) : null;
  return html`
    <${CONTROLS[kind]} place=${place.at(key)} setting=${setting} label=${label} hint=${description}
      required=${required} placeholder=${placeholder} wide=${kind === "json" || label.endsWith("URL")} />
  `;
}

/** The form of this `name`, but for the keys in `except`. `controls` gives some keys a control of their own. */
export function Settings({ place, name, except = [], controls = {}, unfolded = false }) {
  const isSet = ({ key }) => place.at(key).value !== undefined;
  const applies = ({ onlyWith }) => Object.entries(onlyWith).every(([key, word]) => place.at(key).is(word));
  const all = place.form.forms[name].settings.filter(
    (each) => !except.includes(each.key) && (applies(each) || isSet(each)),
  );
  const rare = unfolded ? [] : all.filter((setting) => setting.rare);
  const draw = (setting) =>
    html`<${controls[setting.key] ?? Setting} key=${setting.key} place=${place} setting=${setting} />`;
  return html`
    <${Grid}>${all.filter((setting) => !rare.includes(setting)).map(draw)}<//>
    ${rare.length > 0 && html`
      <${Fold} title="More settings" inUse=${rare.some(isSet)}><${Grid}>${rare.map(draw)}<//><//>
    `}
  `;
}

/**
 * A choice among the forms of these `names`, by the word under the key `tag`, and the chosen one's settings.
 * With `sharing`, keys that both forms have stay. Otherwise none does, so no credential goes along to another place.
 */
export function Variant({ place, names, label, tag = "type", optional = false, sharing = false }) {
  const { forms } = place.form;
  const written = place.at(tag);
  const named = (word) => names.find((name) => forms[name].word.toLowerCase() === asText(word).toLowerCase());
  // The word may go unsaid for the first form, unless saying nothing means none.
  const unsaid = written.value === undefined && (!optional || (names.length === 1 && place.value));
  const name = unsaid ? names[0] : named(written.value);
  const word = name ? forms[name].word : written.is("none") ? "" : asText(written.value);
  function choose(to) {
    const keysOf = (each) => forms[each]?.settings.map(({ key }) => key) ?? [];
    const without = (value, keys) =>
      Object.entries(isObject(value) ? value : {}).filter(([key]) => !keys.includes(key));
    const leaving = keysOf(name).filter((key) => !keysOf(named(to)).includes(key));
    const shared = (earlier) =>
      Object.fromEntries([...without(earlier, keysOf(name)), ...without(place.value, leaving)]);
    place.switchKind(word, to, (earlier) => (to ? { ...(sharing ? shared(earlier) : earlier), [tag]: to } : undefined));
  }
  const choices = [optional && ["", "None"], ...names.map((each) => [forms[each].word, forms[each].label])].filter(
    Boolean,
  );
  return html`
    <${Group} place=${place}>
      <${Select} place=${written} label=${label} choices=${choices} value=${word} choose=${choose}
        hint=${forms[name]?.description} />
      ${name && html`
        <${Settings} key=${name} place=${place} name=${name} />
        <${BasicPaste} place=${place} settings=${forms[name].settings} />
      `}
    <//>
  `;
}
