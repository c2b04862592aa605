// Between the manifest's paths and the keys that lead to a value in a reply.

const STEP = /\[("(?:[^"\\]|\\.)*")\]|\['([^']*)'\]|([^.[\]]+)/g;

export const isIndex = (key) => typeof key === "number";

export function stepsOf(path) {
  const unescape = (key) => key.replace(/~1/g, "/").replace(/~0/g, "~");
  if (path.startsWith("/")) return path.split("/").slice(1).map(unescape);
  const steps = path.replace(/^\$(?=$|[.[])|\[\*\]/g, "").matchAll(STEP);
  return [...steps].map(([, quoted, single, bare]) => (quoted ? JSON.parse(quoted) : (single ?? bare)));
}

/** The keys that are left once the path has been followed, or null. A path passes through any list on its way. */
export function after(keys, path) {
  let rest = keys;
  for (const step of stepsOf(String(path))) {
    while (isIndex(rest[0]) && !/^-?\d+$/.test(step)) rest = rest.slice(1);
    if (!rest.length || (step !== "*" && step !== String(rest[0]))) return null;
    rest = rest.slice(1);
  }
  return rest;
}

/** The keys within one item of the list at the path, or null if they lead elsewhere. */
export function insideItem(keys, path) {
  const rest = after(keys, path);
  if (!rest?.length) return null;
  // A pointer yields an object's values; any other path to an object is one record.
  return isIndex(rest[0]) || String(path).startsWith("/") ? rest.slice(1) : rest;
}

/** The path to what the keys lead to, in every item of the lists on the way. A row's cell keeps its position. */
export function spell(keys) {
  const part = (key, at) => {
    if (isIndex(key)) return at === 0 || isIndex(keys[at - 1]) ? `[${key}]` : "[]";
    return /^[\p{L}_][\p{L}\p{N}_-]*$/u.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  };
  return keys.map(part).join("").replace(/^\./, "") || "$";
}
