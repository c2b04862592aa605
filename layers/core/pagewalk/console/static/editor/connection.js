// Where a source's records come from: an API, a Catalog URL or uploaded files.

import { h } from "../lib/dom.js";
import { isObject } from "../lib/json.js";
import { linkTo } from "../lib/source.js";
import { card, notice, tabs } from "../ui/widgets.js";
import { authSection } from "./auth.js";
import { code, field, grid } from "./controls.js";
import { Drafter } from "./drafter.js";
import { extractSection } from "./extract.js";
import { manifestText } from "./manifest-text.js";
import { Preview } from "./preview.js";
import { bodySection, headersSection, paramsSection, requestBar, urlBox } from "./request.js";
import { CATALOG_SECRET, secretInput } from "./secrets.js";
import { budgetSection, pagingSection, settingsSection, trustEnd } from "./walk.js";

const MODES = { api: "API", catalog: "Catalog URL", file: "File upload" };

export class Connection {
  #tab = "Params";

  constructor(editor) {
    this.editor = editor;
    this.preview = new Preview(editor);
    this.drafter = new Drafter(editor);
  }

  card() {
    const { form } = this.editor;
    const switched = form.stored && form.mode !== form.storedMode;
    return card(
      "Connection",
      { actions: modeSwitch(form) },
      switched && notice("warn", `Saving replaces this source's ${MODES[form.storedMode]} settings.`),
      form.warnings.map((warning) => notice("warn", warning)),
      h("div.stack", { key: form.mode }, this.#settings(form)),
    );
  }

  #settings(form) {
    if (form.mode === "catalog") return catalog(form, this.preview);
    // While the text cannot be read, an edit in the form would overwrite it.
    const locked = (...controls) => h("fieldset.stack", { disabled: Boolean(form.manifest.typed?.error) }, controls);
    const beside = (...controls) => h("div.beside-manifest", locked(controls), manifestText(form));
    if (form.mode === "file") return [uploadHint(form), beside(extractSection(form.manifest))];
    return [
      locked(requestBar(form.manifest.at("request"), this.preview)),
      beside(tabs("API settings", sections(form), this.#tab, (name) => void (this.#tab = name))),
      form.stored && this.drafter.folded(),
    ];
  }
}

function modeSwitch(form) {
  const option = ([mode, label]) => {
    const onchange = () => void (form.mode = mode);
    return h("label", h("input", { type: "radio", name: "mode", checked: form.mode === mode, onchange }), label);
  };
  return h("div.segments", { role: "radiogroup", "aria-label": "Kind of source" }, Object.entries(MODES).map(option));
}

function sections({ manifest, problems }) {
  const request = manifest.at("request");
  const size = (place) => (isObject(place.value) ? Object.keys(place.value).length : place.list.length);
  const all = [
    ["Params", paramsSection(request), size(request.at("params"))],
    ["Auth", authSection(manifest.at("auth"))],
    ["Headers", headersSection(request), size(request.at("headers"))],
    ["Body", bodySection(request)],
    ["Extract", extractSection(manifest), size(manifest.at("fields"))],
    ["Paging", pagingSection(manifest.at("paging"))],
    ["Budget", budgetSection(manifest.at("budget"))],
    ["Settings", settingsSection(manifest)],
  ];
  return all.map(([name, body, entries]) => {
    const refused = problems.some(({ panel }) => panel === `panel-${name}`);
    const alarm = h("span.tally.bad", "!", h("span.unseen", " has a problem"));
    return { name, body, mark: refused ? alarm : entries > 0 && h("span.tally", entries) };
  });
}

function catalog(form, preview) {
  const { secrets } = form;
  const value = (named) => secretInput(secrets, CATALOG_SECRET, (typed) => secrets.type(CATALOG_SECRET, typed), named);
  const hint = 'One GET of an array of courses, or of {"courses": […]}, read with the built-in course schema.';
  return [
    h("div.request-bar.bare", urlBox(form.at("catalogUrl"), preview, hint), preview.button()),
    grid(
      code(form.at("authHeaderName"), "Auth header name", { placeholder: "Authorization" }),
      form.source.authHeaderName && field(form.at(CATALOG_SECRET), "Auth header value", {}, value),
    ),
    trustEnd(form.at("trustEnd")),
  ];
}

function uploadHint({ stored, storedMode }) {
  const where = storedMode === "file" ? h("a", { href: linkTo(stored.id, "runs") }, "under Runs") : "once it is saved";
  const effect = "Each adds its rows; the same name again replaces that file's.";
  return h("p.muted", "Upload JSON or JSON Lines files, gzipped or not, ", where, ". ", effect);
}
