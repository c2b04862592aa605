// The source being edited, the secrets typed for it, and what the server says of them.

import { address } from "../lib/address.js";
import * as api from "../lib/api.js";
import { useLayoutEffect, useMemo } from "../lib/html.js";
import { copy, isObject, pretty, valueOrText } from "../lib/json.js";
import { sameSettings, settingsOf } from "../lib/source.js";
import { Store, useStore } from "../lib/store.js";
import { confirmLoss } from "../ui/dialog.js";
import { locate } from "./notes.js";
import { Place, isWithin } from "./place.js";
import { Preview } from "./preview.js";
import { Secrets } from "./secrets.js";

const CHECK_AFTER = 400;
const NO_CONNECTION = { jsonApiManifest: undefined, catalogUrl: undefined, authHeaderName: undefined, trustEnd: false };

/** The form of a stored source, or of a new one for null. Leaving it with unsaved edits asks first. */
export function useForm(stored) {
  const form = useStore(useMemo(() => new Form(stored), []));
  const { dirty } = form;
  useLayoutEffect(() => () => form.close(), []);
  useLayoutEffect(() => void (stored && form.follow(stored)), [stored]);
  useLayoutEffect(() => {
    if (!dirty) return;
    const hold = (event) => event.preventDefault();
    addEventListener("beforeunload", hold);
    address.mayLeave = (path) => path.startsWith(`/sources/${stored?.id}/`) || confirmDiscard();
    return () => {
      removeEventListener("beforeunload", hold);
      address.mayLeave = null;
    };
  }, [dirty]);
  return form;
}

export function confirmDiscard() {
  const text = "This source has changes that are not saved.";
  return confirmLoss("Discard your changes?", text, "Discard changes", "Keep editing");
}

class Form extends Store {
  /** The API's /forms, by name, once the editor has loaded them. */
  forms = null;
  section = null;
  saving = false;
  frozen = false;
  paused = false;
  /** Settles once all the JSON that was typed has been read. */
  reading = null;
  /** The source, as JSON, that `problems` are about. */
  refused = null;
  /** What the last preview found, each with its `anchor`. */
  findings = [];
  preview = new Preview(this);
  manifest = this.at("jsonApiManifest");
  #timer;

  constructor(stored) {
    super();
    this.open(stored);
  }

  open(stored) {
    const blank = { name: "", jsonApiManifest: blankManifest("api", "") };
    this.stored = stored;
    this.source = stored ? copy({ ...settingsOf(stored), jsonApiManifest: stored.manifest ?? undefined }) : blank;
    Object.assign(this, { typed: new Map(), aside: new Map(), problems: [], warnings: [], secrets: new Secrets(this) });
    if (typeof stored?.jsonApiManifest === "string") this.manifest.remember(stored.jsonApiManifest);
    this.storedMode = this.mode;
    this.baseline = JSON.stringify(this.body());
    this.changed();
  }

  /** Takes up what was saved elsewhere, unless that would lose edits. */
  follow(latest) {
    if (this.paused === latest.enabled) this.update({ paused: !latest.enabled });
    const differs = !sameSettings(latest, this.stored) || `${latest.secretNames}` !== `${this.stored.secretNames}`;
    if (this.saving || this.dirty) return;
    if (differs) this.open(latest);
    else this.stored = latest;
  }

  update(members) {
    Object.assign(this, members).changed();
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
    this.aside.set(this.mode, { jsonApiManifest, catalogUrl, authHeaderName, trustEnd });
    Object.assign(this.source, NO_CONNECTION, this.aside.get(mode) ?? { jsonApiManifest: blankManifest(mode, name) });
    this.problems = [];
    this.edited(this.manifest);
  }

  get manifestText() {
    return this.manifest.typed?.input ?? pretty(this.manifest.value);
  }

  /** While the text has not been read, an edit in the form would overwrite it. */
  get locked() {
    return Boolean(this.manifest.typed?.error || this.manifest.typed?.pending);
  }

  /** Whether the manifest's text holds what only JSON5 can, such as comments. */
  get isJson5() {
    return Boolean(this.manifest.typed) && !isObject(valueOrText(this.manifestText, isObject));
  }

  /** The places at which what was typed cannot be put into the source. */
  get unreadable() {
    return [...this.typed.values()].map(({ place }) => place).filter((place) => place.typed?.error);
  }

  /** Whether something that was typed is not in the source, or not yet. */
  get unread() {
    return this.unreadable.length > 0 || [...this.typed.values()].some(({ place }) => place.typed?.pending);
  }

  get dirty() {
    return this.unread || JSON.stringify(this.body()) !== this.baseline;
  }

  /** The source as it is sent. A manifest that came as text, or has comments to keep, goes as text. */
  body() {
    const asText = this.manifest.value && (typeof this.stored?.jsonApiManifest === "string" || this.isJson5);
    const manifest = asText ? { jsonApiManifest: this.manifestText } : {};
    return { id: this.stored?.id, ...this.source, ...manifest, ...this.#hidden(), ...this.secrets.body() };
  }

  /** A setting that is out of sight must not stop a save, so it goes as it was stored. */
  #hidden() {
    return this.mode === "file" ? { schedule: this.stored?.schedule } : {};
  }

  edited({ path }) {
    this.problems = this.problems.filter(({ anchor }) => anchor !== path);
    this.findings = this.findings.filter(({ anchor }) => !isWithin(anchor, path) && !isWithin(path, anchor));
    this.checkSoon();
  }

  checkSoon() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#check(), CHECK_AFTER);
    this.changed();
  }

  close() {
    clearTimeout(this.#timer);
    this.preview.cancel();
  }

  /** Brings warnings up to date, and clears the problems that were mended elsewhere. New ones wait for a save. */
  async #check() {
    const body = copy(this.body());
    const { warnings = [], problems = [], status } = await api.post("/check", body).catch((error) => error);
    if (status === 0 || JSON.stringify(body) !== JSON.stringify(this.body())) return;
    const left = new Set(locate(problems).map(({ anchor }) => anchor));
    // A preview can refuse what a check lets pass, so only a later edit clears a problem.
    const stands = ({ anchor }) => left.has(anchor) || this.refused === JSON.stringify(body);
    this.update({ warnings, problems: this.problems.filter(stands) });
  }
}

function blankManifest(mode, name) {
  return { api: { name, request: { url: "" } }, file: { name, file: true } }[mode];
}
