// Secrets can be set, never read. The source holds only their names, as {secret:NAME}.

import { capital } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Badge, Button, Fold } from "../ui/widgets.js";
import { Code, Field, Group, PLAIN } from "./controls.js";

/** The value of a Catalog URL's header is kept under this name. */
export const CATALOG_SECRET = "authHeaderValue";

export const secretIn = (value) => (typeof value === "string" ? /^\$?\{secret:([^{}]+)\}$/.exec(value)?.[1] : null);

export function secretsIn(value) {
  return [...JSON.stringify(value ?? null).matchAll(/\{secret:([\p{L}\p{N}_.@/-]+)\}/gu)].map((found) => found[1]);
}

export class Secrets {
  /** Only those that are in use are sent. */
  typed = new Map();
  /** Stored ones that the next save removes, unless they are in use again. */
  dropped = new Set();

  constructor(form) {
    this.form = form;
  }

  get used() {
    const { source } = this.form;
    return new Set([...secretsIn(source), ...(source.authHeaderName ? [CATALOG_SECRET] : [])]);
  }

  get stored() {
    return this.form.stored?.secretNames ?? [];
  }

  get missing() {
    if (this.form.source.secretsArn) return [];
    return [...this.used].filter((name) => !this.stored.includes(name) && !this.typed.has(name));
  }

  type(name, value) {
    if (value) this.typed.set(name, value);
    else this.typed.delete(name);
    this.form.checkSoon();
  }

  /** A name like `wish` that no other setting has, or had before it was set aside. */
  freeName(wish) {
    const base = wish.replace(/\W+/g, "_") || "secret";
    const taken = new Set([...this.used, ...this.stored, ...this.typed.keys()]);
    let name = base;
    for (let number = 2; taken.has(name); number++) name = `${base}${number}`;
    return name;
  }

  /** Keeps `value` as a secret, and gives what stands for it: `written` again if that already names one. */
  keep(written, wish, value) {
    const name = secretIn(written) ?? this.freeName(wish);
    this.type(name, value);
    return value || this.stored.includes(name) ? `{secret:${name}}` : undefined;
  }

  /** Makes a change, and drops the secrets that nothing uses after it. */
  droppingUnused(change) {
    const before = this.used;
    change();
    const { used } = this;
    for (const name of this.stored) if (before.has(name) && !used.has(name)) this.dropped.add(name);
  }

  body() {
    const { used } = this;
    const removed = [...this.dropped].filter((name) => !used.has(name)).map((name) => [name, null]);
    const given = [...this.typed].filter(([name]) => used.has(name));
    const { [CATALOG_SECRET]: header, ...named } = Object.fromEntries([...removed, ...given]);
    return { authHeaderValue: header, jsonApiSecrets: Object.keys(named).length ? named : undefined };
  }
}

/** The input for one secret. `name` is missing until something has been typed. */
export function SecretInput({ secrets, name, enter = (value) => secrets.type(name, value), ...props }) {
  const placeholder = secrets.stored.includes(name) ? "Set. Type to replace it." : null;
  return html`
    <input ...${PLAIN} type="password" autocomplete="new-password" placeholder=${placeholder}
      value=${secrets.typed.get(name) ?? ""} onInput=${({ target }) => enter(target.value)} ...${props} />
  `;
}

/** A new secret is named after its type and its key, as in bearerToken. */
export function setCredential(place, value) {
  const [key, type] = [place.keys.at(-1), place.parent.at("type").value];
  place.set(place.form.secrets.keep(place.value, typeof type === "string" ? type + capital(key) : key, value));
}

/** What is typed here becomes a secret, and the place gets its name. */
export function Credential({ place, label, hint = "" }) {
  const name = secretIn(place.value);
  const about = hint.replace(/^A \{secret:NAME\}\.$/, "").replace("{secret:NAME}", "secret");
  const kept = name ? html`Kept as the secret <code>${name}</code>.` : "Kept outside the manifest.";
  const enter = (value) => setCredential(place, value);
  const control = (named) =>
    html`<${SecretInput} secrets=${place.form.secrets} name=${name} enter=${enter} ...${named} />`;
  return html`<${Field} place=${place} label=${label} hint=${html`${about} ${kept}`} control=${control} />`;
}

export function SecretsSection({ form }) {
  const { secrets } = form;
  const names = [...new Set([...secrets.used, ...secrets.stored])].sort();
  const arn = form.at("secretsArn");
  return html`
    <p class="hint">
      Write <code>{secret:NAME}</code> in a URL, header or body, then give its value here. It can be set, never read.
    </p>
    <${Group} place=${form.at("jsonApiSecrets")}>
      ${names.map((name) => html`<${SecretRow} key=${name} secrets=${secrets} name=${name} external=${arn.value} />`)}
    <//>
    <${Fold} title="Use a secret of your own in Secrets Manager" inUse=${arn.value}>
      <${Code} place=${arn} label="Secret ARN"
        hint="On a deployed stack only. Its name must start with the stack's prefix." />
    <//>
  `;
}

function SecretRow({ secrets, name, external }) {
  const row = (tone, state, control) =>
    html`<div class="secret"><code>${name}</code><${Badge} tone=${tone}>${state}<//>${control}</div>`;
  if (!secrets.used.has(name)) {
    const going = secrets.dropped.has(name);
    function flip() {
      if (going) secrets.dropped.delete(name);
      else secrets.dropped.add(name);
      secrets.form.changed();
    }
    const action = html`<div><${Button} kind="small" onClick=${flip}>${going ? "Keep" : "Remove"}<//></div>`;
    return going ? row("warn", "Removed on save", action) : row("plain", "Not used", action);
  }
  if (external) return row("plain", "In Secrets Manager");
  const input = html`
    <${Field} place=${secrets.form.at("jsonApiSecrets", name)} label="Value of ${name}" hideLabel
      control=${(named) => html`<${SecretInput} secrets=${secrets} name=${name} ...${named} />`} />
  `;
  if (secrets.typed.has(name)) return row("busy", "Set on save", input);
  return secrets.stored.includes(name) ? row("good", "Set", input) : row("warn", "Not set", input);
}
