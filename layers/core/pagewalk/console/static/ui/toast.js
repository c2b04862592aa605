// A passing note of how something went.

/** One with a `tone`, which is warn or bad, stays longer. */
export function toast(text, tone = "") {
  const note = Object.assign(document.createElement("p"), { textContent: text, className: tone });
  document.getElementById("toasts").replaceChildren(note);
  setTimeout(() => note.remove(), tone ? 12_000 : 5000);
}
