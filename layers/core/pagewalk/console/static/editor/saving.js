// Saving a source, and the bar that says whether it is saved.

import { address } from "../lib/address.js";
import * as api from "../lib/api.js";
import { drawn, focus, html } from "../lib/html.js";
import { copy } from "../lib/json.js";
import { linkTo, loadSource, sameSettings, withManifest } from "../lib/source.js";
import { confirmLoss } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";
import { Button } from "../ui/widgets.js";
import { confirmDiscard } from "./form.js";
import { submit } from "./notes.js";

export function SaveBar({ form, refresh }) {
  const { dirty, stored } = form;
  const problems = [...form.problems, ...form.unreadable];
  const state = dirty ? "Unsaved changes" : stored ? "All changes are saved" : "Not saved yet";
  const fix = `${problems.length === 1 ? "One setting needs" : "Some settings need"} a fix`;
  const refusal = problems.length > 0 && (problems.every(({ anchor }) => anchor === "") ? "That was refused" : fix);
  async function discard() {
    if (!(await confirmDiscard())) return;
    form.open(stored);
    focus("#save");
  }
  async function onSave() {
    form.saving = true;
    await save(form, refresh).finally(() => (form.saving = false));
  }
  return html`
    <div class=${dirty || refusal ? "save-bar pending" : "save-bar"}>
      <p role="status" class=${refusal ? "bad" : !dirty && "muted"}>${refusal || state}</p>
      ${stored && dirty && html`<${Button} onClick=${discard}>Discard<//>`}
      <${Button} id="save" kind="primary" onClick=${onSave}>${stored ? "Save" : "Create source"}<//>
    </div>
  `;
}

async function save(form, refresh) {
  const creating = !form.stored;
  let sent;
  const reply = await submit(form, async (body) => {
    const { error } = form.preview;
    if (error && !(await confirmLoss("The preview failed. Save all the same?", error.message, "Save anyway")))
      return null;
    if (!creating && form.mode !== form.storedMode && !(await confirmNewKind())) return null;
    sent = JSON.stringify(body);
    return creating ? create(form, body) : update(form, copy(body));
  });
  if (!reply) return;
  const saved = await withManifest(reply);
  // What was typed while the save was on its way stays, as unsaved.
  if (creating || (sent === JSON.stringify(form.body()) && !form.unread)) form.open(saved);
  else form.update({ stored: saved, baseline: sent });
  form.checkSoon();
  toast(`Saved ${saved.name}.`);
  await drawn();
  await (creating ? address.replace(linkTo(saved.id, "runs")) : refresh());
}

function confirmNewKind() {
  const text = "The request, the id and the fields of the kind that it was are not kept.";
  return confirmLoss("Save it as another kind of source?", text, "Change its kind");
}

/** The next screen has a form of its own, so nothing can be typed meanwhile. */
function create(form, body) {
  form.update({ frozen: true });
  return api.post("", body).finally(() => form.update({ frozen: false }));
}

async function update(form, body) {
  const latest = await loadSource(body.id);
  // Secrets cannot be compared, so any save since may have set the same one.
  const clash = (body.jsonApiSecrets || body.authHeaderValue) && latest.revision !== form.stored.revision;
  if (clash || !sameSettings(latest, form.stored)) {
    const text = "Someone else saved this source after you opened it. Saving yours may undo their changes.";
    if (!(await confirmLoss("Overwrite their changes?", text, "Overwrite"))) return null;
  }
  return api.replace(latest, { ...body, enabled: latest.enabled });
}
