// What can be done to a source, from the list or from its own screen.

import { address } from "../lib/address.js";
import * as api from "../lib/api.js";
import { plural } from "../lib/format.js";
import { html } from "../lib/html.js";
import { settingsOf, takesFiles } from "../lib/source.js";
import { confirmLoss } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";
import { Button, IconButton, Menu } from "../ui/widgets.js";
import { UploadButton } from "./uploads.js";

/** The main button and the menu. `refresh()` is called after any change. */
export function SourceActions({ source, refresh, kind, onDeleted }) {
  const then = (action) => () => action(source).finally(refresh);
  const opener = (props) => html`<${IconButton} symbol="more" label="More actions for ${source.name}" ...${props} />`;
  const idle = !source.status.run && !takesFiles(source);
  const items = [
    source.status.run && ["Cancel the run", then(cancel)],
    idle && skipsSome(source) && ["Run in full", then(runInFull)],
    idle && source.status.lastRun?.status === "failed" && source.status.records > 0 && ["Force a run", then(force)],
    !takesFiles(source) && [source.enabled ? "Pause the schedule" : "Resume the schedule", then(flipPause)],
    source.destinations.length > 0 && ["Send everything again", then(resync)],
    ["Delete", then(() => remove(source, onDeleted)), "bad"],
  ];
  return html`
    <div class="buttons">
      <${MainButton} source=${source} refresh=${refresh} kind=${kind} />
      <${Menu} id="menu-${source.id}" opener=${opener} items=${items} />
    </div>
  `;
}

/** It never turns into Cancel, which one press too many would then do. */
export function MainButton({ source, refresh, kind }) {
  if (takesFiles(source)) return html`<${UploadButton} source=${source} refresh=${refresh} kind=${kind} />`;
  async function run() {
    const text = "Your changes to its settings are not saved, so the run would not use them.";
    if (address.unsaved && !(await confirmLoss("Run it as it was saved?", text, "Run it as saved"))) return;
    await startRun(source).finally(refresh);
  }
  return html`
    <${Button} kind=${kind} symbol="play" busy=${Boolean(source.status.run)} aria-label="Run now: ${source.name}"
      onClick=${run}>Run now<//>
  `;
}

const skipsSome = ({ manifest }) => Boolean(manifest?.changes || manifest?.forEach?.onlyChanged);
const startRun = ({ id }, query) => api.post(`/${id}/indexAll`, undefined, { query });
const runInFull = (source) => startRun(source, { full: true });

async function force(source) {
  const text =
    "A forced run publishes what the API now gives, even if that blanks a column or removes most of the rows. " +
    "Destinations follow it.";
  if (await confirmLoss("Force a run?", text, "Force a run")) await startRun(source, { force: true });
}

export async function cancel({ id }) {
  const { cancelled } = await api.post(`/${id}/cancel`);
  toast(cancelled ? "Stopping. What was fetched is published, and nothing is removed." : "The run had already ended.");
}

async function flipPause(source) {
  await api.replace(source, { ...settingsOf(source), enabled: !source.enabled });
  toast(source.enabled ? `Paused ${source.name}. Run now still runs it.` : `Resumed ${source.name}.`);
}

async function resync({ id }) {
  await api.post(`/${id}/resync`);
  toast("Every record is being sent to the destinations again.");
}

async function remove({ id, name, status }, onDeleted) {
  const text = `Its ${plural(status.records, "record")}, run history and secrets go with it. This cannot be undone.`;
  if (!(await confirmLoss(`Delete ${name}?`, text, "Delete source"))) return;
  await api.remove(`/${id}`);
  toast(`Deleted ${name}.`);
  onDeleted?.();
}

export async function carryOutRemovals({ id, status }) {
  const text =
    `Pagewalk walks the API again. Of the ${plural(status.held, "record")} on hold, it removes those that it ` +
    `still does not find, and no others. Destinations lose them too.`;
  if (await confirmLoss("Carry out the removals?", text, "Walk and remove")) {
    await startRun({ id }, { forceHeld: status.lastRun.run });
  }
}
