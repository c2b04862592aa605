// A source's standing, in words and marks.

import { h } from "../lib/dom.js";
import { count, elapsed, moment, plural, when } from "../lib/format.js";
import { takesFiles } from "../lib/source.js";
import { badge, bar } from "../ui/widgets.js";

const VERDICTS = {
  complete: ["good", "Complete"],
  partial: ["warn", "Partial"],
  failed: ["bad", "Failed"],
  running: ["busy", "Running"],
  parked: ["busy", "Waiting"],
};

const REASONS = {
  end: "Reached the end",
  max_pages: "Stopped at the page limit",
  max_records: "Stopped at the record limit",
  budget: "The budget ran out",
  cancelled: "Cancelled",
  call_failed: "A call failed",
  stalled: "The paging stalled",
  result_cap: "The API caps its results",
  count_mismatch: "Fewer records than the API's total",
  more_available: "The API has more records",
  bad_ids: "Many records have no id of their own",
  sweep_held: "Removals are held",
  no_usable_records: "No record was usable",
  field_lost: "A field is no longer found",
  no_parent: "Its parent source has no dataset",
  too_large: "Past a size limit",
  error: "It could not run",
  crashed: "The worker kept crashing",
};

const PERIODS = { day: "today", week: "this week", month: "this month" };

export const verdict = (report) => badge(...VERDICTS[report.status]);

/** Only an upload ends well without a call. */
export function reason({ reason, calls }) {
  return reason === "end" && !calls ? "Done" : (REASONS[reason] ?? reason);
}

const none = (text) => h("span.muted", text);
const detail = (...text) => h("span.detail", text);

/** The columns of the list, and the tiles of a source's own screen. */
export const FACTS = {
  "Last run": lastRun,
  Records: ({ status }) => [count(status.records), status.held > 0 && detail(`${count(status.held)} on hold`)],
  "Next run": nextRun,
  "Call budget": budget,
  Destinations: lag,
};

function lastRun({ status: { run, lastRun, error } }) {
  if (error) return [badge("bad", "Cannot be read"), detail(error)];
  if (run) return [verdict(run), detail(`${count(run.fetched)} fetched`)];
  if (!lastRun) return none("Never");
  return [verdict(lastRun), lastRun.reason !== "end" && detail(reason(lastRun)), detail(when(lastRun.finished))];
}

function nextRun(source) {
  const { enabled, schedule, status } = source;
  if (status.missingSecrets?.length) return [badge("warn", "Needs secrets"), detail(status.missingSecrets.join(", "))];
  if (takesFiles(source)) return none("On upload");
  if (!enabled) return badge("plain", "Paused");
  if (status.nextRun) return [when(status.nextRun), detail(moment(status.nextRun))];
  if (schedule?.after) return `After ${schedule.after}`;
  return none(status.run && schedule !== "manual" ? "Set when this one ends" : "Only by hand");
}

/** The window that is nearest to its limit. */
function budget({ status }) {
  const { windows, maxCallsPerRun, callsPerMinute } = status.budget;
  const [tightest] = windows.filter(({ limit }) => limit).sort((a, b) => b.used / b.limit - a.used / a.limit);
  if (!tightest) {
    if (maxCallsPerRun) return `${plural(maxCallsPerRun, "call")} a run`;
    return callsPerMinute ? `${plural(Number(callsPerMinute), "call")} a minute` : none("No limit");
  }
  const { used, limit, window } = tightest;
  const words = `${count(used)} of ${count(limit)} ${PERIODS[window]}`;
  return [bar("Budget used", used, limit, used >= limit && "warn"), detail(words)];
}

/** The destination that is worst off. */
function lag({ status: { destinations } }) {
  const [worst] = destinations.toSorted((a, b) => Boolean(b.error) - Boolean(a.error) || b.behind - a.behind);
  return worst ? [standing(worst), detail(howFarBehind(worst))] : none("None");
}

export function standing({ status, rejected }) {
  if (status === "retrying") return badge("bad", "Failing");
  if (status !== "current") return badge("busy", "Catching up");
  return rejected ? badge("warn", `${plural(rejected, "row")} refused`) : badge("good", "Up to date");
}

export function howFarBehind({ behind, behindSince }) {
  return behind > 0 && `${behindSince ? elapsed(behindSince) : plural(behind, "version")} behind`;
}
