// A source's standing, its run under way, and its history.

import * as api from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, elapsed, fromNow, moment, plural } from "../lib/format.js";
import { Resource } from "../lib/resource.js";
import { takesFiles } from "../lib/source.js";
import { bar, button, card, empty, loaded, notice } from "../ui/widgets.js";
import { carryOutRemovals, mainButton, uploadFiles } from "./actions.js";
import { chart, runNumber } from "./chart.js";
import { FACTS, howFarBehind, reason, standing, verdict } from "./status.js";

const AT_A_TIME = 30;
const MOST = 1000;

export function runsTab(id, refresh) {
  let limit = AT_A_TIME;
  const runs = new Resource(() => api.get(`/${id}/runs`, { limit }));

  function older() {
    limit = Math.min(limit * 2, MOST);
    return runs.refresh();
  }

  function history(source, all) {
    const ended = all.filter(({ finished }) => finished);
    if (!ended.length) return !source.status.run && !takesFiles(source) && h("div.card", firstRun(source, refresh));
    const more = all.length === limit && limit < MOST && h("div.buttons", button("Show older runs", older));
    return card("History", {}, chart(ended.slice(0, AT_A_TIME).reverse()), h("div.runs", ended.map(pastRun)), more);
  }

  function view(source) {
    const { run, lastRun, held, destinations } = source.status;
    runs.follow(lastRun?.run);
    return [
      h(
        "dl.facts",
        Object.entries(FACTS).map(([name, fact]) => h("div", h("dt", name), h("dd", fact(source)))),
      ),
      h("p.unseen", { role: "status" }, run ? "A run is under way." : lastRun && `The last run was ${lastRun.status}.`),
      run && progress(run),
      held > 0 && !run && heldRemovals(source, refresh),
      takesFiles(source) && dropZone(source, refresh),
      destinations.length > 0 && card("Destinations", {}, destinations.map(delivery)),
      loaded(runs, (all) => history(source, all)),
    ];
  }

  return { view, close: () => runs.close() };
}

function firstRun(source, refresh) {
  const text = "Index All walks the API now and publishes what it finds.";
  return empty("No runs yet", text, mainButton(source, refresh));
}

function effort({ fetched, total, calls, finished }) {
  const share = total && !finished ? ` of ${count(total)}` : "";
  return `${count(fetched)}${share} fetched in ${plural(calls, "call")}`;
}

function progress(run) {
  const { status, message, fetched, total, started } = run;
  return card(
    status === "parked" ? "Waiting to go on" : "Running",
    { note: message, actions: h("span.muted", elapsed(started)) },
    h("div", { key: Boolean(total) }, bar("Records fetched", fetched, total)),
    h("p", effort(run)),
  );
}

function heldRemovals(source, refresh) {
  const text = [
    h("strong", `The removal of ${plural(source.status.held, "record")} is held. `),
    "A walk missed them, which does not prove that they are gone. They go once another full walk misses them too, ",
    "unless the API gives no records at all.",
  ];
  return notice(
    "warn",
    text,
    button("Remove them now", () => carryOutRemovals(source).finally(refresh)),
  );
}

function dropZone(source, refresh) {
  function ondrop(event) {
    event.preventDefault();
    return uploadFiles(source, [...event.dataTransfer.files]).finally(refresh);
  }
  const text = "Each file adds its rows. A file with the same name as an earlier one replaces that one's rows.";
  const ondragover = (event) => event.preventDefault();
  return h("div.drop-zone", { ondrop, ondragover }, empty("Drop JSON files here", text, mainButton(source, refresh)));
}

function delivery(state) {
  const { destination, status, retryAt, error, warnings } = state;
  const retry = status === "retrying" && retryAt && `next try ${fromNow(retryAt)}`;
  const lag = [howFarBehind(state), retry].filter(Boolean).join("; ");
  return h(
    "div.stack.tight",
    h("div.buttons", h("code", destination), standing(state), h("span.hint", lag)),
    [error, ...warnings].map((text) => text && notice("warn", text)),
  );
}

function pastRun(report) {
  const { run, started, finished, message, warnings, added, updated, removed } = report;
  const changes = Object.entries({ added, updated, removed }).filter(([, number]) => number);
  const tallies = changes.map(([name, number]) => h("span.change", { class: name }, `${count(number)} ${name}`));
  const warned = warnings.length > 0 && `, with ${plural(warnings.length, "warning")}`;
  const plainEnd = report.reason === "end" && report.calls > 0;
  const summary = h(
    "summary",
    h("span.run-name", h("strong", `Run ${runNumber(report)}`), h("span.detail", moment(started))),
    verdict(report),
    h("span.why", reason(report), warned, h("span.detail", plainEnd ? effort(report) : message)),
    h("span.changes", tallies.length ? tallies : h("span.muted", "No changes")),
  );
  return h("details", { key: run }, summary, particulars(report, elapsed(started, finished)));
}

function particulars({ calls, fetched, unchanged, skipped, held, records, dropped, warnings }, took) {
  const numbers = {
    Calls: calls,
    Fetched: fetched,
    Unchanged: unchanged,
    Skipped: skipped,
    Held: held,
    Records: records,
  };
  const figures = [["Took", took], ...Object.entries(numbers).map(([name, number]) => [name, count(number)])];
  const lost = Object.entries(dropped).map(([field, number]) => `${field} (${count(number)})`);
  return h(
    "div.stack.tight",
    h(
      "dl.figures",
      figures.map(([name, figure]) => h("div", h("dt", name), h("dd", figure))),
    ),
    lost.length > 0 && notice("warn", `Values that did not fit their type were dropped: ${lost.join(", ")}.`),
    warnings.map((warning) => notice("warn", warning)),
  );
}
