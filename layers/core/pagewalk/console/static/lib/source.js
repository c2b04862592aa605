// What can be told from a source as the API gives it.

import { hrefOf } from "./address.js";
import * as api from "./api.js";
import { asText, isObject, valueOrText } from "./json.js";

const readManifests = new Map();

export const loadSource = async (id) => withManifest(await api.get(`/${id}`));
export const loadSources = async () => Promise.all((await api.get("")).map(withManifest));

/** Adds `manifest`, an object however it is stored. Each text is read once, since statuses are polled. */
export async function withManifest(source) {
  const stored = source.jsonApiManifest;
  if (typeof stored !== "string") return { ...source, manifest: stored };
  if (!readManifests.has(stored)) {
    const plain = valueOrText(stored, isObject);
    readManifests.set(stored, isObject(plain) ? plain : await api.readJson5(stored));
  }
  return { ...source, manifest: readManifests.get(stored) };
}

/** The members that the editor changes. */
export function settingsOf({ id, revision, status, secretNames, enabled, manifest, ...settings }) {
  return settings;
}

export const sameSettings = (a, b) => asText(settingsOf(a)) === asText(settingsOf(b));
export const pathTo = (id, tab) => `/sources/${id}/${tab}`;
export const linkTo = (id, tab, view) => hrefOf(pathTo(id, tab), view);

/** Where a key of the manifest is in the source. A Catalog URL has only a few, under other names. */
export function sourcePath(key, isCatalog) {
  if (!isCatalog) return `jsonApiManifest.${key}`;
  if (/^(auth|request\.headers)/.test(key)) return "authHeaderName";
  return { "paging.trustEnd": "trustEnd", "request.url": "catalogUrl", request: "catalogUrl" }[key];
}

/** Milliseconds until a status is worth loading again. */
export const pace = (...sources) => (sources.some(({ status }) => status.run?.status === "running") ? 1000 : 4000);

export const takesFiles = (source) => source.manifest?.file === true;

/** Where the records come from, in a few words. */
export function origin(source) {
  if (takesFiles(source)) return "Uploaded files";
  return (source.manifest?.request?.url ?? source.catalogUrl ?? "").replace(/^https?:\/\/|\?.*/g, "");
}
