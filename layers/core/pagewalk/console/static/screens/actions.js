// What can be done to a source, from the list or from its own screen.

import * as api from "../lib/api.js";
import { redraw } from "../lib/dom.js";
import { chooseFiles } from "../lib/files.js";
import { count, plural } from "../lib/format.js";
import { settingsOf, takesFiles } from "../lib/source.js";
import { confirmLoss, showFailure } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";
import { button, iconButton, menu } from "../ui/widgets.js";

const uploading = new Set();

/** The main button and the menu. `done()` is called after any change. */
export function sourceActions(source, done, kind) {
  const then = (action) => () => action(source).finally(done);
  const more = (props) => iconButton("more", `More actions for ${source.name}`, null, props);
  return [
    mainButton(source, done, kind),
    menu(`menu-${source.id}`, more, [
      !takesFiles(source) && [source.enabled ? "Pause the schedule" : "Resume the schedule", then(flipPause)],
      source.destinations.length > 0 && ["Send everything again", then(resync)],
      ["Delete", then(remove), "bad"],
    ]),
  ];
}

export function mainButton(source, done, kind) {
  const [label, symbol, action] = mainAction(source);
  const props = { kind, symbol, busy: uploading.has(source.id), "aria-label": `${label}: ${source.name}` };
  return button(label, () => action(source).finally(done), props);
}

function mainAction(source) {
  if (takesFiles(source)) return ["Upload files", "upload", chooseAndUpload];
  if (source.status.run) return ["Cancel run", "stop", cancel];
  return ["Index All", "play", ({ id }) => api.post(`/${id}/indexAll`)];
}

async function cancel({ id }) {
  const { cancelled } = await api.post(`/${id}/cancel`);
  toast(cancelled ? "Stopping. What was fetched is published, and nothing is removed." : "The run had already ended.");
}

async function flipPause(source) {
  await api.replace(source, { ...settingsOf(source), enabled: !source.enabled });
  toast(source.enabled ? `Paused ${source.name}. Index All still runs it.` : `Resumed ${source.name}.`);
}

async function resync({ id }) {
  await api.post(`/${id}/resync`);
  toast("Every record is being sent to the destinations again.");
}

async function remove({ id, name, status }) {
  const text = `Its ${plural(status.records, "record")}, run history and secrets go with it. This cannot be undone.`;
  if (!(await confirmLoss(`Delete ${name}?`, text, "Delete source"))) return;
  await api.remove(`/${id}`);
  toast(`Deleted ${name}.`);
  dispatchEvent(new Event("sourcedeleted"));
}

export async function carryOutRemovals({ id, status }) {
  const text =
    `Pagewalk walks the API again. Of the ${plural(status.held, "record")} on hold, it removes those that it ` +
    `still does not find, and no others. Destinations lose them too.`;
  if (await confirmLoss("Carry out the removals?", text, "Walk and remove")) {
    await api.post(`/${id}/indexAll`, undefined, { forceHeld: status.lastRun.run });
  }
}

const chooseAndUpload = async (source) => uploadFiles(source, await chooseFiles({ multiple: true }));

export async function uploadFiles({ id }, files) {
  uploading.add(id);
  redraw();
  for (const file of files) {
    try {
      const { added, updated, removed } = await api.upload(`/${id}/files`, file);
      toast(`${file.name}: ${count(added)} added, ${count(updated)} updated, ${count(removed)} removed.`);
    } catch (error) {
      await showFailure(`${file.name} was not added`, error);
    }
  }
  uploading.delete(id);
}
