// Every source to a file, and back.

import * as api from "../lib/api.js";
import { chooseFiles, saveText } from "../lib/files.js";
import { count, plural } from "../lib/format.js";
import { html, useState } from "../lib/html.js";
import { pretty } from "../lib/json.js";
import { confirmLoss, showFailure } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";
import { Button } from "../ui/widgets.js";

export async function exportAll() {
  const [sources, warning] = await api.getWithWarning("/export");
  saveText(pretty(sources), "pagewalk-sources.json");
  if (warning) await showFailure("Read the export before you share it", { message: warning });
  else toast("Exported every source. Secrets are left out.");
}

export function ImportButton({ refresh }) {
  const [work, setWork] = useState(null);
  async function choose() {
    const [file] = await chooseFiles();
    if (!file) return;
    try {
      setWork("Checking…");
      const planned = await api.upload("/import/dryRun", file);
      if (!(await confirmUpdates(file, planned))) return;
      setWork(`Importing ${plural(planned.length, "source")}…`);
      announce(file, await api.upload("/import", file));
      await refresh();
    } catch (error) {
      showFailure(`${file.name} was not imported`, error);
    } finally {
      setWork(null);
    }
  }
  return html`
    <${Button} symbol="upload" busy=${Boolean(work)} aria-live="polite" onClick=${() => void choose()}>
      ${work ?? "Import"}
    <//>
  `;
}

function confirmUpdates(file, planned) {
  const updated = planned.filter(({ outcome }) => outcome === "updated");
  if (!updated.length) return true;
  const body = html`
    <p>It changes ${plural(updated.length, "source")} that you have. Those that it does not name stay as they are.</p>
    <ul>${updated.map(({ name, changed }) => html`<li><strong>${name}</strong>: ${changed.join(", ")}</li>`)}</ul>
  `;
  return confirmLoss(`Import ${file.name}?`, body, "Import");
}

function announce(file, imported) {
  const total = (wanted) => `${count(imported.filter(({ outcome }) => outcome === wanted).length)} ${wanted}`;
  const waiting = imported.filter(({ missingSecrets }) => missingSecrets.length).length;
  const secrets = waiting ? ` Secrets are still needed for ${plural(waiting, "source")}.` : "";
  toast(
    `Imported ${file.name}: ${["created", "updated", "unchanged"].map(total).join(", ")}.${secrets}`,
    secrets && "warn",
  );
}
