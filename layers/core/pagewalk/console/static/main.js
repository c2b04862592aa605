// Shows the screen that the address names.

import { address } from "./lib/address.js";
import { ApiError } from "./lib/api.js";
import { html, render } from "./lib/html.js";
import { supported } from "./lib/json.js";
import { useStore } from "./lib/store.js";
import { NewSource, Source } from "./screens/source.js";
import { Sources } from "./screens/sources.js";
import { showFailure } from "./ui/dialog.js";
import { Empty } from "./ui/widgets.js";

function Screen() {
  const { path } = useStore(address);
  const [, id, tab] = /^\/sources\/([\w-]+)\/(runs|records|changes|settings)$/.exec(path) ?? [];
  if (id) return html`<${Source} key=${id} id=${id} tab=${tab} />`;
  return path === "/new" ? html`<${NewSource} />` : html`<${Sources} />`;
}

/** Whatever an action does not deal with itself ends here. */
function onFailure(event) {
  if (event.reason instanceof ApiError) event.preventDefault();
  showFailure("That did not work", event.reason);
}

const main = document.querySelector("main");
if (supported) {
  history.scrollRestoration = "manual";
  addEventListener("unhandledrejection", onFailure);
  addEventListener("hashchange", address.follow);
  address.follow();
  render(html`<${Screen} />`, main);
} else {
  const why = "It would round long ids. Use Chrome or Edge 123, Firefox 135, Safari 18.4, or a later version.";
  render(html`<${Empty} title="This browser is too old for the console" text=${why} />`, main);
}
