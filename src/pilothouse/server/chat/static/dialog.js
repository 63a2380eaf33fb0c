import { el, iconButton } from "./dom.js";
import { t } from "./words.js";

/** Opens a modal dialog, which is gone once it closes. `look` is "sheet" or "drawer". */
export function openDialog(look, title, ...content) {
  const head = el(
    "div.head",
    {},
    el("h2", {}, title),
    iconButton("close", t("Close"), () => dialog.close()),
  );
  const dialog = el(
    `dialog.${look}`,
    { "aria-label": title, closedby: "any", onclose: () => dialog.remove() },
    head,
    content,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
