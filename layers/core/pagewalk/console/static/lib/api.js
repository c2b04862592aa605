// The REST API: the console's only way to the server.

import { isObject, parse, valueOrText } from "./json.js";
import { askForKey, currentKey } from "./key.js";

const BASE = "/api/v2/catalog/source";

export class ApiError extends Error {
  constructor(message, status, problems = []) {
    super(message);
    this.status = status;
    this.problems = problems.length ? problems : [{ path: "", message }];
  }
}

export const get = (path, query) => call("GET", path + search(query));
export const post = (path, body, { query, signal } = {}) => call("POST", path + search(query), body, { signal });
export const remove = (path) => call("DELETE", path);

/** Saves a source, unless someone else has since `stored` was read. */
export function replace(stored, body) {
  return call("PUT", `/${stored.id}`, body, { headers: { "If-Match": stored.revision } });
}

export function upload(path, file) {
  const body = new FormData();
  body.append("file", file);
  return call("POST", path, body);
}

/** The server reads what people type, since it takes JSON5 and refuses a key that is given twice. */
export const readJson5 = async (text) => (await post("/parse", { text })).value;

export function search(query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** A page of changes may end early, with each run or when its time is up. This asks until it has `query.limit`. */
export async function getChanges(path, query) {
  const changes = [];
  let page = { next: query.cursor };
  do {
    page = await get(path, { ...query, cursor: page.next, limit: query.limit - changes.length });
    changes.push(...page.changes);
  } while (page.next && changes.length < query.limit);
  return { ...page, changes };
}

/** Also gives the warning that the reply may carry. */
export async function getWithWarning(path) {
  const reply = await exchange("GET", path);
  return [read(reply), decodeURIComponent(reply.headers.get("Pagewalk-Warning") ?? "")];
}

const call = async (...request) => read(await exchange(...request));

async function exchange(method, path, body, options) {
  for (;;) {
    const key = currentKey();
    // A key that cannot travel in a header is simply a wrong one.
    const reply = /^[ -~]+$/.test(key) ? await send(method, path, body, key, options) : { status: 401 };
    if (reply.status !== 401) return reply;
    if (key === currentKey()) await askForKey();
  }
}

async function send(method, path, body, key, { headers: given, signal } = {}) {
  const json = body !== undefined && !(body instanceof FormData);
  const headers = { ...given, Key: key, ...(json && { "Content-Type": "application/json" }) };
  try {
    const reply = await fetch(BASE + path, { method, headers, signal, body: json ? JSON.stringify(body) : body });
    return { status: reply.status, headers: reply.headers, text: await reply.text() };
  } catch {
    signal?.throwIfAborted();
    throw new ApiError("The server does not answer. Is “pagewalk serve” still running?", 0);
  }
}

function read({ status, text }) {
  if (status < 400) return parse(text);
  const { message, problems } = valueOrText(text, isObject);
  throw new ApiError(message ?? `The server answered with status ${status}.`, status, problems);
}
