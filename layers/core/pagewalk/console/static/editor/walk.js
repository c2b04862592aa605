// How the API is walked: paging, the budget, and the remaining settings.

import { h } from "../lib/dom.js";
import { code, grid, group, json, list, number, rarely, select, text, toNumber, toggle } from "./controls.js";

const MODES = {
  none: ["One request", "If the reply shows that the API has more pages, runs are partial."],
  page: ["Page numbers", "Send {page}, and {size} if the API takes one, in the URL, a parameter or the body."],
  offset: ["Offset and limit", "Send {offset} and {size} in the URL, a parameter or the body."],
  cursor: ["Cursor", "Each reply gives the cursor for the next. Name its parameter, or place {cursor} yourself."],
  link: ["Link to the next page", "Each reply gives the address of the next, in its body or a Link header."],
};
const ONLY_IN = { start: ["page", "offset"], cursorPath: ["cursor"], cursorParam: ["cursor"], nextPath: ["link"] };
const NO_LIMIT = { placeholder: "No limit" };

export function pagingSection(paging) {
  const mode = paging.at("mode");
  const applies = (key) => mode.is(...ONLY_IN[key]) || paging.at(key).value !== undefined;
  function choose(word) {
    mode.set(word);
    for (const key of Object.keys(ONLY_IN)) if (!mode.is(...ONLY_IN[key])) paging.at(key).set(undefined);
  }
  const names = Object.fromEntries(Object.entries(MODES).map(([word, [name]]) => [word, name]));
  const [, hint] = MODES[Object.keys(MODES).find((word) => mode.is(word)) ?? "none"];
  const chooser = select(mode, "Paging mode", names, { choose, hint, wide: true });
  const trust = trustEnd(paging.at("trustEnd"));
  if (!mode.value || mode.is("none")) return group(paging, null, grid(chooser), trust);
  const first = mode.is("page") ? ["First page", "1"] : ["First offset", "0"];
  return group(
    paging,
    null,
    grid(
      chooser,
      applies("cursorPath") && code(paging.at("cursorPath"), "Path to the next cursor"),
      applies("cursorParam") && code(paging.at("cursorParam"), "Send the cursor as", { placeholder: "after" }),
      applies("nextPath") && code(paging.at("nextPath"), "Path to the next link", { placeholder: "The Link header" }),
      applies("start") && number(paging.at("start"), first[0], { placeholder: first[1] }),
      number(paging.at("size"), "Page size"),
      code(paging.at("totalPath"), "Path to the total", { hint: "Or a header: header:X-Total-Count." }),
      code(paging.at("hasMorePath"), "Path to a has-more flag"),
      number(paging.at("maxPages"), "Most pages in a run", { placeholder: "10000" }),
    ),
    toggle(paging.at("resume"), "Let the next run continue a walk that a limit stopped"),
    trust,
    endOfWalk(paging),
  );
}

export const trustEnd = (place) => toggle(place, "Take only what this reaches, even if the API says that it has more");

function endOfWalk(paging) {
  const keys = ["maxRecords", "resultCap", "endStatus", "concurrency", "trustShortPage", "endOnEmpty"];
  return rarely(
    "More about paging",
    keys.some((key) => paging.at(key).value),
    grid(
      number(paging.at("maxRecords"), "Most records in a run", NO_LIMIT),
      number(paging.at("resultCap"), "Most records the API pages through", NO_LIMIT),
      list(paging.at("endStatus"), "Statuses past the last page", { item: toNumber, placeholder: "404, 416" }),
      number(paging.at("concurrency"), "Calls at once", { placeholder: "1" }),
    ),
    toggle(paging.at("trustShortPage"), "A short page is the last"),
    toggle(paging.at("endOnEmpty"), "An empty page is the last, even with a cursor or link"),
  );
}

export function budgetSection(budget) {
  return group(
    budget,
    null,
    h("p.hint", "Every call is counted before it is sent, retries and previews too. Days, weeks and months are UTC."),
    grid(
      number(budget.at("maxCallsPerRun"), "Calls per run", NO_LIMIT),
      ["Minute", "Day", "Week", "Month"].map((span) =>
        number(budget.at(`callsPer${span}`), `Calls per ${span.toLowerCase()}`, NO_LIMIT),
      ),
      text(budget.at("key"), "Shared budget key", { hint: "Sources with one key draw on one budget." }),
    ),
  );
}

export function settingsSection(manifest) {
  const request = manifest.at("request");
  const part = (key, title, ...body) =>
    rarely(title, Boolean(manifest.at(key).value), group(manifest.at(key), null, body));
  return [
    grid(
      number(request.at("timeout"), "Timeout in seconds", { placeholder: "120" }),
      code(request.at("proxy"), "Proxy URL"),
      code(manifest.at("errorPath"), "Path to an error in a 2xx reply"),
    ),
    toggle(request.at("followRedirects"), "Follow redirects", { usual: true }),
    toggle(request.at("verifyTls"), "Verify the TLS certificate", { usual: true }),
    part("changes", "Fetch only what changed", changes(manifest.at("changes"))),
    part("incremental", "Expire records instead of sweeping", expiry(manifest.at("incremental"))),
    part("sweep", "Guard against mass removal", sweep(manifest.at("sweep"))),
    part("forEach", "One walk for each value or record", forEach(manifest.at("forEach"))),
  ];
}

function changes(place) {
  return [
    h("p.hint", "Send {offset.timestamp} in the request: it is the newest timestamp published so far."),
    grid(
      code(place.at("path"), "Path to a record's timestamp", { placeholder: "updated_at" }),
      text(place.at("format"), "Timestamp format", { placeholder: "ISO 8601", hint: "epoch, epochMillis, a pattern." }),
      text(place.at("timezone"), "Timestamp time zone", { placeholder: "UTC" }),
      code(place.at("initial"), "First offset in time", { placeholder: "1970-01-01T00:00:00Z" }),
      code(place.at("lookback"), "Look back by", { hint: "As in PT5M." }),
      code(place.at("fullEvery"), "Walk everything every", { hint: "As in P7D." }),
    ),
  ];
}

function expiry(place) {
  return grid(
    code(place.at("expiry"), "Remove records unseen for", { hint: "P7D is seven days, PT12H twelve hours." }),
  );
}

function sweep(place) {
  const hint = "Removing more waits for a second walk to agree.";
  return [
    grid(number(place.at("maxFraction"), "Largest share one walk removes", { placeholder: "0.5", hint })),
    toggle(place.at("allowEmpty"), "A run that finds no records may remove them all"),
  ];
}

function forEach(place) {
  return [
    h("p.hint", "Send {item} or {item.PATH} in the request. Give a source or values, not both."),
    grid(
      text(place.at("source"), "For each record of the source"),
      json(place.at("values"), "For each of these values", { rows: 3, placeholder: '["north", "south"]' }),
    ),
    toggle(place.at("onlyChanged"), "Only records added or updated since their last walk"),
  ];
}
