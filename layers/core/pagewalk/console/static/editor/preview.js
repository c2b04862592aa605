// Tries the source as it stands, and shows the raw reply, the rows and the findings side by side.

import * as api from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { isObject, parse } from "../lib/json.js";
import { recordTable } from "../ui/table.js";
import { badge, button, card, loading, notice, scroller } from "../ui/widgets.js";
import { Picker } from "./picking.js";
import { submit } from "./problems.js";
import { ReplyTree } from "./reply-tree.js";

const TONES = { error: "bad", warning: "warn", note: "plain" };

export class Preview {
  #busy = false;
  #result = null;
  #rows;
  #tree;
  #tried;

  constructor(editor) {
    this.editor = editor;
  }

  button() {
    return button("Send", () => this.send(), { kind: "primary", busy: this.#busy });
  }

  async send() {
    if (this.#busy) return;
    const { form } = this.editor;
    this.#busy = true;
    try {
      let tried;
      const result = await submit(form, (body) => {
        tried = connectionOf(form);
        return api.post("/preview", trial(body));
      });
      if (!result) return;
      this.#result = result;
      this.#tried = tried;
      this.#rows = result.rows.length > 0 && recordTable("Preview rows", result.columns, result.rows);
      this.#tree = result.reply && new ReplyTree(parse(result.reply));
      redraw();
      document.getElementById("preview")?.scrollIntoView({ block: "nearest" });
    } finally {
      this.#busy = false;
    }
  }

  card() {
    const result = this.#result;
    const idle = "Send fetches up to two pages and publishes nothing. Its calls count against the budget.";
    const stale = result && this.#tried !== connectionOf(this.editor.form);
    const actions = [
      stale && h("span.hint", "The settings have changed since."),
      result && button("Send again", () => this.send(), { kind: "small", busy: this.#busy }),
    ];
    const note = result ? `${plural(result.fetched, "record")} in ${plural(result.calls, "call")}.` : idle;
    const body = result ? [calls(result), this.#panes(result)] : this.#busy && loading("Calling the API…");
    return card("Preview", { id: "preview", note: h("span", { role: "status" }, note), actions }, body);
  }

  #panes({ replyCut, ...result }) {
    const pane = (title, hint, body) => h("div.pane", h("header", h("h3", title), h("span.hint", hint)), body);
    const none = (text) => h("p.muted.padded", text);
    const { form } = this.editor;
    const picker = form.mode === "api" && !form.manifest.typed?.error && new Picker(form.manifest);
    const cut = replyCut && h("p.hint", "Long lists and texts are shortened here.");
    const reply = this.#tree ? scroller("Reply", this.#tree.view(picker), cut) : none("No reply could be read.");
    return h(
      "div.panes",
      pane("Reply", this.#tree && picker && "Click a value to add it as a field", reply),
      pane("Rows", this.#rows && `The first ${result.rows.length}`, this.#rows || none("No rows came of it.")),
      pane("Findings", null, scroller("Findings", findings(result))),
    );
  }
}

/** A connection can be tried before the source has a name, or a finished schedule and destinations. */
function trial({ schedule, destinations, ...body }) {
  const { name, jsonApiManifest: manifest } = body;
  const nameless = isObject(manifest) && !manifest.name;
  return { ...body, name: name || "preview", jsonApiManifest: nameless ? { ...manifest, name: "preview" } : manifest };
}

function connectionOf({ source, secrets }) {
  return JSON.stringify([{ ...source.jsonApiManifest, name: null }, source.catalogUrl, [...secrets.typed]]);
}

function calls({ pages, failedCall }) {
  return [...pages.map((page) => call(page, "good")), failedCall && call(failedCall, "bad")];
}

function call({ method, url, status, token, headers, body }, tone) {
  const sent = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
  return h(
    "details.call",
    h(
      "summary",
      badge(tone, status ?? "No reply"),
      token && badge("plain", token === "cached" ? "Token cached" : "New token"),
      h("code", method, " ", url),
    ),
    h("pre", [...sent, ...(body ? ["", body] : [])].join("\n")),
  );
}

function findings({ findings, estimate }) {
  const finding = ({ level, path, message }) => notice(TONES[level], [path && h("p", h("code", path)), message]);
  const fine = findings.every(({ level }) => level === "note");
  return h(
    "div.stack.tight",
    fine && notice("good", "Nothing looks wrong."),
    findings.map(finding),
    estimate && h("div.estimate", h("h4", "A full walk"), h("p", estimate.message)),
  );
}
