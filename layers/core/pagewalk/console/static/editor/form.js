// The source being edited, the secrets typed for it, and what the server says of them.

import * as api from "../lib/api.js";
import { redraw } from "../lib/dom.js";
import { copy, isObject, pretty, valueOrText } from "../lib/json.js";
import { settingsOf } from "../lib/source.js";
import { Place } from "./place.js";
import { locate } from "./problems.js";
import { Secrets } from "./secrets.js";

const CHECK_AFTER = 400;
const NO_CONNECTION = { jsonApiManifest: undefined, catalogUrl: undefined, authHeaderName: undefined, trustEnd: false };

export class Form {
  typed = new Map();
  problems = [];
  warnings = [];
  /** Settles once the manifest's text has been read. */
  reading = null;
  #aside = {};
  #timer;

  /** `stored` is null for a new source. */
  constructor(stored) {
    const blank = { name: "", jsonApiManifest: blankManifest("api", "") };
    this.stored = stored;
    this.source = stored ? copy({ ...settingsOf(stored), jsonApiManifest: stored.manifest ?? undefined }) : blank;
    this.secrets = new Secrets(this);
    this.manifest = this.at("jsonApiManifest");
    if (typeof stored?.jsonApiManifest === "string") this.manifest.remember(stored.jsonApiManifest);
    this.storedMode = this.mode;
    this.baseline = JSON.stringify(this.body());
    if (stored) this.#check();
  }

  at(...keys) {
    return new Place(this, keys);
  }

  get mode() {
    if (!this.manifest.value) return "catalog";
    return this.manifest.at("file").value === true ? "file" : "api";
  }

  /** What each mode held is set aside, so that looking at another loses nothing. */
  set mode(mode) {
    const { jsonApiManifest, catalogUrl, authHeaderName, trustEnd, name } = this.source;
    this.#aside[this.mode] = { jsonApiManifest, catalogUrl, authHeaderName, trustEnd };
    Object.assign(this.source, NO_CONNECTION, this.#aside[mode] ?? { jsonApiManifest: blankManifest(mode, name) });
    this.problems = [];
    this.edited(this.manifest);
  }

  get manifestText() {
    return this.manifest.typed?.input ?? pretty(this.manifest.value);
  }

  /** Whether the manifest's text holds what only JSON5 can, such as comments. */
  get isJson5() {
    return Boolean(this.manifest.typed) && !isObject(valueOrText(this.manifestText, isObject));
  }

  get dirty() {
    const unread = [...this.typed.values()].some(({ place }) => place.typed?.error);
    return unread || JSON.stringify(this.body()) !== this.baseline;
  }

  /** The source as it is sent. A manifest that came as text, or has comments to keep, goes as text. */
  body() {
    const asText = this.manifest.value && (typeof this.stored?.jsonApiManifest === "string" || this.isJson5);
    const manifest = asText ? { jsonApiManifest: this.manifestText } : {};
    return { id: this.stored?.id, ...this.source, ...manifest, ...this.secrets.body() };
  }

  edited(place) {
    this.problems = this.problems.filter(({ anchor }) => anchor !== place.path);
    this.checkSoon();
  }

  checkSoon() {
    this.close();
    this.#timer = setTimeout(() => this.#check(), CHECK_AFTER);
  }

  close() {
    clearTimeout(this.#timer);
  }

  /** Brings warnings up to date, and clears the problems that were mended elsewhere. New ones wait for a save. */
  async #check() {
    const body = copy(this.body());
    const { warnings = [], problems = [], status } = await api.post("/check", body).catch((error) => error);
    if (status === 0 || JSON.stringify(body) !== JSON.stringify(this.body())) return;
    const left = new Set(locate(problems).map(({ anchor }) => anchor));
    this.problems = this.problems.filter(({ anchor }) => left.has(anchor));
    this.warnings = warnings;
    redraw();
  }
}

function blankManifest(mode, name) {
  return { api: { name, request: { method: "GET", url: "" } }, file: { name, file: true } }[mode];
}
