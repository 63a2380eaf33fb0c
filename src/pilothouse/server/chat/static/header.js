// The bar at the top: the assistant's name, its scenes, and the ways out of this conversation.

import { el, iconButton } from "./dom.js";
import { openHistory } from "./history.js";
import { options, tell } from "./host.js";
import { attempt } from "./notices.js";
import { t } from "./words.js";

export class Header {
  constructor({ chat, composer }) {
    const { title, scenes } = chat.assistant;
    const top = Math.min(...scenes.map(depth));
    const choice = (it) =>
      el("option", { value: it.path }, "\u2003".repeat(depth(it) - top) + (it.title || it.path || t("General")));
    const onchange = attempt(() => chat.switchScene(this.scenes.value).finally(() => (this.scenes.value = chat.scene)));
    this.chat = chat;
    this.scenes = el("select", { "aria-label": t("Topic"), onchange }, scenes.toSorted(byPath).map(choice));
    this.person = iconButton(
      "person",
      t("Talk to a person"),
      attempt(() => chat.askForPerson().then(() => composer.focus())),
    );
    this.node = el(
      "header",
      {},
      el("h1.clip", {}, title),
      scenes.length > 1 && this.scenes,
      el("span.gap"),
      chat.has("handoff") && this.person,
      iconButton("history", t("History"), () => openHistory(chat)),
      iconButton("anew", t("New conversation"), () => chat.open(null).then(() => composer.focus())),
      closeButton(),
    );
  }

  update() {
    if (this.shown !== this.chat.scene) this.shown = this.scenes.value = this.chat.scene;
    this.person.disabled = this.chat.handedOff;
  }
}

/** The widget's panel can be closed. A chat that is part of a page cannot. */
export function closeButton() {
  return options.get("widget") === "panel" && iconButton("close", t("Close the chat"), () => tell("close"));
}

function depth({ path }) {
  return path ? path.split("/").length : 0;
}

/** Each scene comes straight after its parent. */
function byPath(a, b) {
  return a.path.replaceAll("/", "\0") < b.path.replaceAll("/", "\0") ? -1 : 1;
}
