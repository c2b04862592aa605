// A request: its method and URL, parameters, headers and body.

import { html } from "../lib/html.js";
import { isContainer, isObject } from "../lib/json.js";
import { Fold } from "../ui/widgets.js";
import { Code, Field, Grid, Group, Json, Lines, Select, Text, Toggle } from "./controls.js";
import { Pairs } from "./pairs.js";
import { SendButton } from "./preview.js";
import { CATALOG_SECRET, SecretInput } from "./secrets.js";
import { Settings, settingOf } from "./settings.js";

const BODIES = {
  "": "None",
  json: "JSON",
  raw: "Raw text",
  form: "x-www-form-urlencoded",
  multipart: "Form data (multipart)",
};
const DRAWN_HERE = ["method", "url", "readOnly", "params", "headers", "bodyType", "contentType", "body"];
const PLACEHOLDERS = [
  "{page}",
  "{offset}",
  "{size}",
  "{cursor}",
  "{offset.timestamp}",
  "{item}",
  "{secret:NAME}",
  "{now}",
  "{today:yyyy-MM-dd}",
];

export function RequestBar({ form }) {
  const isCatalog = form.mode === "catalog";
  const request = form.manifest.at("request");
  const readOnly = request.at("readOnly");
  // A POST is refused until the user says that it only reads.
  const changed = () => readOnly.set(request.at("method").is("POST") ? false : undefined);
  const input = { inputmode: "url", onKeyDown: ({ key }) => key === "Enter" && form.preview.send() };
  const hint = "Pagewalk never changes data. Switch this on for a search or query endpoint, such as GraphQL.";
  return html`
    <${Group} place=${request}>
      <div class="request-bar">
        <fieldset disabled=${form.locked}>
          ${!isCatalog && html`<${Method} request=${request} label="Method" hideLabel changed=${changed} />`}
          <${Code} key=${form.mode} place=${isCatalog ? form.at("catalogUrl") : request.at("url")} label="Request URL"
            hideLabel required placeholder="https://api.example.com/v1/items" input=${input} />
        </fieldset>
        <${SendButton} form=${form} kind="primary">Send<//>
      </div>
      ${request.at("method").is("POST") && html`
        <fieldset disabled=${form.locked}>
          <${Toggle} place=${readOnly} label="This POST only reads" usual keep
            hint=${readOnly.value === false && hint} />
        </fieldset>
      `}
    <//>
  `;
}

function Method({ request, changed, ...props }) {
  const place = request.at("method");
  const choices = settingOf(request.form, "Request", "method").choices.map((word) => [word, word]);
  function choose(method) {
    place.set(method);
    changed?.();
  }
  return html`<${Select} place=${place} choices=${choices} choose=${choose} ...${props} />`;
}

export function RequestSection({ form }) {
  const request = form.manifest.at("request");
  return html`
    <h3>Parameters</h3>
    <${Pairs} place=${request.at("params")} noun="parameter" rich />
    <h3>Headers</h3>
    <${Pairs} place=${request.at("headers")} noun="header" />
    <${Body} request=${request} />
    <p class="hint">Placeholders: ${PLACEHOLDERS.map((name) => html`<code>${name}</code>${" "}`)}</p>
    <${Options} request=${request} title="Timeout, proxy, certificates and more" />
  `;
}

/** The request that an auth type logs in with. */
export function LoginRequest({ place }) {
  return html`
    <${Grid}>
      <${Method} request=${place} label="Login method" />
      <${Code} place=${place.at("url")} label="Login URL" required />
    <//>
    <${Pairs} place=${place.at("params")} noun="login parameter" rich guarded />
    <${Pairs} place=${place.at("headers")} noun="login header" guarded />
    <${Body} request=${place} guarded />
    <${Options} request=${place} title="More about the login" />
  `;
}

function Options({ request, title }) {
  const inUse = isObject(request.value) && Object.keys(request.value).some((key) => !DRAWN_HERE.includes(key));
  return html`
    <${Fold} title=${title} inUse=${inUse}>
      <${Settings} place=${request} name="Request" except=${DRAWN_HERE} unfolded />
    <//>
  `;
}

function Body({ request, guarded = false }) {
  const [type, body, contentType] = [request.at("bodyType"), request.at("body"), request.at("contentType")];
  const present = body.value !== undefined || type.value !== undefined;
  if (!present && !request.at("method").is("POST")) return null;
  const current = present ? (type.value ?? "json") : "";
  function choose(word) {
    const fits = word === "raw" ? typeof body.value === "string" : isObject(body.value);
    body.switchKind(current, word, (earlier) => (word ? (fits ? body.value : earlier) : undefined));
    contentType.switchKind(current, word, (earlier) => earlier);
    type.set(word || undefined);
  }
  return html`
    <${Grid}>
      <${Select} place=${type} label="Body type" choices=${Object.entries(BODIES)} value=${current} choose=${choose} />
      ${(type.is("raw") || contentType.value) && html`
        <${Text} place=${contentType} label="Content type" placeholder="text/plain" />
      `}
    <//>
    ${present && html`<${BodyText} type=${type} body=${body} guarded=${guarded} />`}
  `;
}

function BodyText({ type, body, guarded }) {
  const hint = guarded && "Write credentials as {secret:NAME}, and give their values under Secrets.";
  const isForm = type.is("form", "multipart");
  if (type.is("raw") || (typeof body.value === "string" && !isForm && !body.typed)) {
    return html`<${Lines} place=${body} label="Body" hint=${hint} />`;
  }
  const flat = body.value === undefined || (isObject(body.value) && !Object.values(body.value).some(isContainer));
  const typingJson = typeof body.typed?.input === "string";
  if (isForm || (guarded && flat && !typingJson))
    return html`<${Pairs} place=${body} noun="body field" guarded=${guarded} />`;
  return html`<${Json} place=${body} label="Body" hint=${hint} />`;
}

export function CatalogSection({ form }) {
  const value = (named) => html`<${SecretInput} secrets=${form.secrets} name=${CATALOG_SECRET} ...${named} />`;
  return html`
    <p class="hint">One GET of an array of courses, or of {"courses": […]}, read with the built-in course schema.</p>
    <${Grid}>
      <${Code} place=${form.at("authHeaderName")} label="Auth header name" placeholder="Authorization" />
      ${form.source.authHeaderName && html`
        <${Field} place=${form.at(CATALOG_SECRET)} label="Auth header value" control=${value} />
      `}
      <${Toggle} place=${form.at("trustEnd")} label="Take only what this reaches, even if the API says it has more" />
    <//>
  `;
}
