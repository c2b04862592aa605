// Files for file sources. They are sent one after another, and one that is refused holds up no other.

import * as api from "../lib/api.js";
import { chooseFiles } from "../lib/files.js";
import { count } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Store, sleep, useStore } from "../lib/store.js";
import { toast } from "../ui/toast.js";
import { Badge, Button, Empty } from "../ui/widgets.js";
import { losses } from "./status.js";

const BUSY_PAUSE = 2000;

class Uploads extends Store {
  all = [];
  #queue = Promise.resolve();

  /** `done()` is called after each file. */
  add(source, files, done) {
    for (const file of files) {
      const upload = { source: source.id, name: file.name, tone: "plain", state: "Waiting", words: "" };
      this.all.push(upload);
      this.#queue = this.#queue.then(() => this.#send(upload, file)).then(done);
    }
    this.changed();
  }

  async #send(upload, file) {
    const show = (tone, state, words = "") => Object.assign(upload, { tone, state, words }) && this.changed();
    show("busy", "Sending");
    try {
      const report = await sendWhenFree(upload.source, file);
      const lost = losses(report);
      const tallies = ["added", "updated", "removed"].map((op) => `${count(report[op])} ${op}`).join(", ");
      show(lost ? "warn" : "good", lost ? "With losses" : "Read", `${tallies}${lost && `; ${lost}`}.`);
      toast(`${file.name}: ${upload.words}`, lost && "warn");
    } catch (error) {
      show("bad", "Refused", error.message);
      toast(`${file.name} was not added.`, "bad");
    }
    upload.over = true;
  }
}

/** A source takes one file at a time, and another tab or program may be sending one. */
async function sendWhenFree(id, file) {
  for (;;) {
    try {
      return await api.upload(`/${id}/files`, file);
    } catch (error) {
      if (error.status !== 409) throw error;
      await sleep(BUSY_PAUSE);
    }
  }
}

const uploads = new Uploads();
addEventListener("beforeunload", (event) => uploads.all.some(({ over }) => !over) && event.preventDefault());

export function UploadButton({ source, refresh, kind }) {
  const choose = async () => uploads.add(source, await chooseFiles({ multiple: true }), refresh);
  const label = `Upload files: ${source.name}`;
  return html`
    <${Button} kind=${kind} symbol="upload" aria-label=${label} onClick=${() => void choose()}>Upload files<//>
  `;
}

export function DropZone({ source, refresh }) {
  const mine = useStore(uploads).all.filter((upload) => upload.source === source.id);
  function onDrop(event) {
    event.preventDefault();
    uploads.add(source, [...event.dataTransfer.files], refresh);
  }
  const text = "Each file adds its rows. A file with the same name as an earlier one replaces that one's rows.";
  const line = ({ name, tone, state, words }) =>
    html`<li><${Badge} tone=${tone}>${state}<//><strong>${name}</strong><span class="muted">${words}</span></li>`;
  return html`
    <div class="drop-zone" onDrop=${onDrop} onDragOver=${(event) => event.preventDefault()}>
      <${Empty} title="Drop JSON files here" text=${text}><${UploadButton} source=${source} refresh=${refresh} /><//>
      ${mine.length > 0 && html`<ul aria-label="Uploads">${mine.map(line)}</ul>`}
    </div>
  `;
}
