// A source's standing, in words and marks.

import { count, elapsed, fromNow, moment, percent, plural, when } from "../lib/format.js";
import { html } from "../lib/html.js";
import { linkTo, takesFiles } from "../lib/source.js";
import { Badge, Bar } from "../ui/widgets.js";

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
  parent_failed: "Its parent source failed",
  too_large: "Past a size limit",
  error: "It could not be done",
  crashed: "The worker kept crashing",
};

const PERIODS = { day: "today", week: "this week", month: "this month" };
const USUAL_LAG = 60_000; // every delivery is behind for a moment

/** What can need attention, the gravest first. */
export const TROUBLES = {
  failing: {
    label: "Failing",
    has: ({ error, lastRun, destinations }) =>
      error || lastRun?.status === "failed" || destinations.some(({ status }) => status === "retrying"),
  },
  partial: { label: "Partial", has: ({ lastRun }) => lastRun?.status === "partial" },
  held: { label: "Held", has: ({ held }) => held > 0 },
  secrets: { label: "Needs secrets", has: ({ missingSecrets }) => missingSecrets.length > 0 },
  behind: {
    label: "Behind",
    has: ({ destinations }) =>
      destinations.some(({ behind, behindSince }) => behind > 0 && Date.now() - new Date(behindSince) > USUAL_LAG),
  },
  losses: {
    label: "With losses",
    has: ({ lastRun, destinations }) => (lastRun && losses(lastRun)) || destinations.some(({ rejected }) => rejected),
  },
};

/** What a run fetched and did not keep, in words, or nothing. */
export function losses({ skipped, duplicates, dropped }) {
  const values = Object.values(dropped).reduce((sum, number) => sum + number, 0);
  const parts = [
    skipped && `${plural(skipped, "record")} skipped`,
    duplicates && `${plural(duplicates, "record")} lost to a repeated id`,
    values && `${plural(values, "value")} dropped`,
  ];
  return parts.filter(Boolean).join(", ");
}

export function verdictOf(report) {
  if (report.stopping && !report.finished) return ["busy", "Stopping"];
  return report.status === "complete" && losses(report) ? ["warn", "With losses"] : VERDICTS[report.status];
}

export function Verdict({ report }) {
  const [tone, word] = verdictOf(report);
  return html`<${Badge} tone=${tone}>${word}<//>`;
}

/** Only an upload, a restore or an erasure ends well without a call. */
export function reason({ reason, calls }) {
  return reason === "end" && !calls ? "Done" : (REASONS[reason] ?? reason);
}

export function Tallies({ added, updated, removed }) {
  const changes = Object.entries({ added, updated, removed }).filter(([, number]) => number);
  const tallies = changes.map(([op, number]) => html`<span class="change ${op}">${count(number)} ${op}</span>`);
  return html`<span class="changes">${tallies.length ? tallies : html`<span class="muted">No changes</span>`}</span>`;
}

const none = (text) => html`<span class="muted">${text}</span>`;
const detail = (text) => text && html`<span class="detail">${text}</span>`;

/** The columns of the list, and the tiles of a source's own screen. */
export const FACTS = {
  "Last run": LastRun,
  Records,
  "Next run": NextRun,
  "Call budget": Budget,
  Destinations: Lag,
};

function LastRun({ source }) {
  const { run, lastRun, error } = source.status;
  if (error) return html`<${Badge} tone="bad">Cannot be read<//>${detail(error)}`;
  if (run) return html`<${Verdict} report=${run} />${detail(`${count(run.fetched)} fetched`)}`;
  if (!lastRun) return none("Never");
  const why = lastRun.reason === "end" ? losses(lastRun) : reason(lastRun);
  return html`<${Verdict} report=${lastRun} />${detail(why)}${detail(when(lastRun.finished))}`;
}

function Records({ source }) {
  const { records, held, backfill } = source.status;
  return html`
    ${count(records)}${held > 0 && detail(`${count(held)} on hold`)}
    ${backfill && html`
      <${Bar} label="Backfill" value=${backfill.progress} max=${1} />
      ${detail(`Backfill ${percent(backfill.progress)} done`)}
      ${detail(backfill.ends && html`Should end ${when(backfill.ends)}`)}
    `}
  `;
}

function NextRun({ source }) {
  const { id, enabled, schedule, status } = source;
  if (status.missingSecrets.length) {
    const href = linkTo(id, "settings", { setting: `jsonApiSecrets.${status.missingSecrets[0]}` });
    const link = html`<a href=${href}>Give ${status.missingSecrets.join(", ")}</a>`;
    return html`<${Badge} tone="warn">Needs secrets<//>${detail(link)}`;
  }
  if (takesFiles(source)) return none("On upload");
  if (!enabled) return html`<${Badge} tone="plain">Paused<//>`;
  if (status.nextRun && new Date(status.nextRun) <= Date.now()) return "At once";
  if (status.nextRun) return html`${when(status.nextRun)}${detail(moment(status.nextRun))}`;
  if (schedule?.after) return `After ${schedule.after}`;
  return none(status.run && schedule !== "manual" ? "Set when this one ends" : "Only by hand");
}

/** The window that is nearest to its limit. */
function Budget({ source }) {
  const { windows, maxCallsPerRun, callsPerMinute } = source.status.budget;
  const [tightest] = windows.filter(({ limit }) => limit).sort((a, b) => b.used / b.limit - a.used / a.limit);
  if (!tightest) {
    if (maxCallsPerRun) return `${plural(maxCallsPerRun, "call")} a run`;
    return callsPerMinute ? `${plural(Number(callsPerMinute), "call")} a minute` : none("No limit");
  }
  const { used, limit, window, renews } = tightest;
  return html`
    <${Bar} label="Budget used" value=${used} max=${limit} tone=${used >= limit && "warn"} />
    ${detail(`${count(used)} of ${count(limit)} used ${PERIODS[window]}`)}
    ${used >= limit && detail(`Renews ${fromNow(renews)}`)}
  `;
}

/** The destination that is worst off. */
function Lag({ source }) {
  const { destinations } = source.status;
  const [worst] = destinations.toSorted((a, b) => Boolean(b.error) - Boolean(a.error) || b.behind - a.behind);
  return worst ? html`<${Standing} ...${worst} />${detail(howFarBehind(worst))}` : none("None");
}

export function Standing({ status, rejected, version }) {
  if (status === "retrying") return html`<${Badge} tone="bad">Failing<//>`;
  if (status !== "current") return html`<${Badge} tone="busy">Catching up<//>`;
  if (!version) return html`<${Badge} tone="plain">Nothing to send yet<//>`;
  if (rejected) return html`<${Badge} tone="warn">${plural(rejected, "row")} refused<//>`;
  return html`<${Badge} tone="good">Up to date<//>`;
}

export function howFarBehind({ behind, behindSince }) {
  return behind > 0 && `${behindSince ? elapsed(behindSince) : plural(behind, "version")} behind`;
}
