// Going back to a past version, after a look at what that would change.

import { address } from "../lib/address.js";
import * as api from "../lib/api.js";
import { count } from "../lib/format.js";
import { html } from "../lib/html.js";
import { linkTo, takesFiles } from "../lib/source.js";
import { ask } from "../ui/dialog.js";
import { ChangeTable } from "../ui/table.js";
import { Tallies } from "./status.js";

const GRAVEST_FIRST = ["removed", "updated", "added"];

export async function restore(source, run) {
  const preview = await api.get(`/${source.id}/restore/preview`, { run });
  const { added, updated, removed, version } = preview;
  const changes = GRAVEST_FIRST.flatMap((op) => preview.changes.filter((change) => change.op === op));
  const total = added + updated + removed;
  const nextWalk =
    "The next run makes the dataset follow the API again, so mend the cause or pause the schedule first.";
  const body = html`
    <p>A restore is a run like any other: destinations follow it, and it can be undone. It would change this:</p>
    <${Tallies} ...${preview} />
    ${changes.length > 0 && html`<${ChangeTable} label="What would change" changes=${changes} />`}
    ${changes.length < total && html`<p class="hint">These are ${count(changes.length)} of ${count(total)}.</p>`}
    ${!takesFiles(source) && html`<p>${nextWalk}</p>`}
  `;
  const question = {
    title: "Restore this version?",
    body,
    accept: "Restore",
    cancel: "Cancel",
    danger: true,
    wide: true,
  };
  if (!(await ask(question))) return;
  await api.post(`/${source.id}/restore`, undefined, { query: { run, ifVersion: version } });
  await address.replace(address.with({ asOf: null, cursor: null, start: null }));
  address.go(linkTo(source.id, "runs"));
}
