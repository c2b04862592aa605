// Puts each reason for a refusal, and each finding of a preview, beside the setting that caused it.

import { sentence } from "../lib/format.js";
import { drawn, html } from "../lib/html.js";
import { isWithin } from "./place.js";

/** The innermost control that holds the path. */
function controlOf(path) {
  const holding = [...document.querySelectorAll("[data-path]")].filter(({ dataset }) => isWithin(path, dataset.path));
  return holding.sort((a, b) => b.dataset.path.length - a.dataset.path.length)[0];
}

const sectionOf = (element) => element?.closest("[role=tabpanel]")?.id.replace("panel-", "");

/** Gives each note its `anchor`, the path of the nearest control or "" if there is none, and its `section`. */
export function locate(notes) {
  // The manifest takes its name from the source, so one mistake there is told once.
  const unnamed = notes.some(({ path }) => path === "name");
  const distinct = notes.filter(({ path }) => !unnamed || path !== "jsonApiManifest.name");
  return distinct.map((note) => {
    const path = fullPath(note);
    const control = controlOf(path);
    const anchor = control?.dataset.path ?? "";
    const within = path.slice(anchor.length).replace(/^\./, "");
    const blank = control?.querySelector(":scope > [aria-required]")?.value === "" && !note.level;
    return { ...note, anchor, within, message: blank ? "This is needed." : note.message, section: sectionOf(control) };
  });
}

/** A secret that is not set is named by its path in the manifest, and a name that is taken by no path. */
function fullPath({ path, message }) {
  if (/^(request|auth)\b/.test(path)) return `jsonApiManifest.${path}`;
  return !path && message.includes("already a source named") ? "name" : path;
}

/** The notes of one control, or null. `unread` marks text that could not be put into the source at all. */
export function notesAt(place) {
  const unread = place.typed?.error;
  const notes = [...place.form.problems, ...place.form.findings].filter(({ anchor }) => anchor === place.path);
  if (!unread && !notes.length) return null;
  const note = ({ level, within, message }) => html`
    <p class=${level ? `finding ${level}` : "problem"}>
      ${within && html`<code>${within}</code>: `}${sentence(message)}
    </p>
  `;
  return html`
    <div class="notes" id="${place.id}-notes">
      ${unread && html`<p class="problem unread">${unread}</p>`}${notes.map(note)}
    </div>
  `;
}

/** Opens whatever hides the element, and by default moves the focus to its control. */
async function reveal(form, element, focus = true) {
  form.update({ section: sectionOf(element) ?? form.section });
  await drawn();
  for (let node = element; node; node = node.parentElement) if (node.matches("details")) node.open = true;
  const control = element.closest("[data-path]")?.querySelector("input, textarea, select");
  if (focus) control?.focus({ preventScroll: true });
  const target = element.matches("[data-path]") && element.offsetHeight > innerHeight / 2 ? control : element;
  (target ?? element).scrollIntoView({ block: "nearest" });
}

export async function showSetting(form, path, focus) {
  await drawn();
  const control = controlOf(path);
  if (control) await reveal(form, control, focus);
}

/** Whether all that was typed could be read. If not, the reason is now on show. */
export async function isRead(form) {
  await form.reading;
  await drawn();
  const unread = document.querySelector(".problem.unread");
  if (unread) await reveal(form, unread);
  return !unread;
}

/** Sends the form. Gives the reply, or null once the reasons for a refusal are on show. */
export async function submit(form, send) {
  if (!(await isRead(form))) return null;
  try {
    const reply = await send(form.body());
    form.update({ problems: [] });
    return reply;
  } catch (error) {
    // With the editor gone from the page, there is no setting to stand beside.
    if (![400, 409].includes(error.status) || !controlOf("name")) throw error;
    const unaddressed = form.mode === "catalog" && !form.source.catalogUrl;
    const problems = locate(unaddressed ? [{ path: "catalogUrl" }] : error.problems);
    form.update({ problems, refused: JSON.stringify(form.body()) });
    await drawn();
    await reveal(form, document.querySelector("main .problem"));
    return null;
  }
}
