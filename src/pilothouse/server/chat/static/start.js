// Puts the page together.

import { call, path } from "./api.js";
import { Chat } from "./chat.js";
import { Composer } from "./composer.js";
import { button, el, fill, redraw } from "./dom.js";
import { Files } from "./files.js";
import { Header, closeButton } from "./header.js";
import { Bookmark, framed, options, tell } from "./host.js";
import { alerts, announcer, complain, explain, signInLink } from "./notices.js";
import { Transcript } from "./transcript.js";
import { dots } from "./turn.js";
import { Speaker } from "./voice.js";
import { language, t } from "./words.js";

function standing(chat) {
  if (chat.lost) return t("The connection was lost. Reconnecting…");
  if (!chat.handedOff) return "";
  return chat.conversation.staff
    ? t("You are talking to a member of staff.")
    : t("We are finding a person for you. You can write meanwhile.");
}

function show(chat) {
  const files = new Files(chat.assistant.name);
  const page = { chat, files, composer: new Composer(chat, files), speaker: new Speaker(chat.assistant.name) };
  const [header, transcript, banner] = [new Header(page), new Transcript(page), el("div", { role: "status" })];
  let [frame, conversation] = [0, null];

  function draw() {
    frame = 0;
    if (conversation !== chat.id) page.speaker.stop();
    conversation = chat.id;
    for (const part of [header, transcript, page.composer]) part.update();
    redraw(banner, standing(chat), () => standing(chat) && el("p.notice", {}, standing(chat)));
  }

  chat.addEventListener("change", () => (frame ||= requestAnimationFrame(draw)));
  chat.addEventListener("trouble", ({ detail }) => complain(detail));
  chat.addEventListener("turn", ({ detail: { turn } }) => {
    if (turn === chat.turns.at(-1)) tell("run", { run: turn.id, conversation: turn.conversation, status: turn.status });
  });
  const foot = el("div.column.foot", {}, banner, alerts, page.composer.node);
  fill(document.body, header.node, el("main", {}, transcript.node, foot, announcer));
  document.title = chat.assistant.title;
  draw();
  if (!framed || options.has("focus")) page.composer.focus();
}

function showFailure(error) {
  const why = error.code === "not_found" ? t("There is no such assistant, or it is not open to you.") : explain(error);
  const way = (error.code === "unauthenticated" && signInLink()) || button(t("Try again"), () => location.reload());
  const words = [el("h1", {}, t("The chat cannot start")), el("p.soft", { role: "alert" }, why)];
  fill(document.body, el("main.middle", {}, words, el("div.row", {}, way, closeButton())));
}

document.documentElement.lang = language;
document.documentElement.dataset.theme = options.get("theme") ?? "";
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing && !document.querySelector("dialog")) tell("close");
});
fill(document.body, el("main.middle", {}, dots()));
try {
  const name = decodeURIComponent(location.pathname.split("/").pop());
  const [me, assistant] = await Promise.all([call("GET", "me"), call("GET", path`assistants/${name}`)]);
  const chat = new Chat(assistant, me, new Bookmark(name, me.user), options.get("scene"));
  const opening = chat.open(chat.bookmark.read() || null);
  show(chat);
  await opening;
} catch (error) {
  showFailure(error);
}
