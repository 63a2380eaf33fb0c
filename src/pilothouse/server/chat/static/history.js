// The user's earlier conversations with this assistant.

import { call, path } from "./api.js";
import { openDialog } from "./dialog.js";
import { button, el } from "./dom.js";
import { attempt } from "./notices.js";
import { language, t } from "./words.js";

const when = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short" });

export function openHistory(chat) {
  const list = el("ul.history");
  const problems = el("div", { role: "alert" });
  const note = el("p.soft", {}, t("Loading…"));
  let after = "";

  function row({ id, title, updated }) {
    const label = [el("span.clip", {}, title || t("Untitled")), el("span.soft", {}, when.format(new Date(updated)))];
    const choice = button(
      label,
      () => {
        dialog.close();
        chat.open(id);
      },
      "entry",
    );
    choice.ariaCurrent = id === chat.id;
    return el("li", {}, choice);
  }

  const load = attempt(async () => {
    const { items, next } = await call("GET", path`conversations?assistant=${chat.assistant.name}` + after);
    list.append(...items.map(row));
    after = path`&after=${next}`;
    more.hidden = !next;
    Object.assign(note, { textContent: t("Your conversations will be listed here."), hidden: list.hasChildNodes() });
  }, problems);
  const more = Object.assign(button(t("Show more"), load), { hidden: true });
  const dialog = openDialog("drawer", t("History"), note, list, problems, more);
  load();
}
