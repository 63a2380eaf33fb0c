// The scrolling list of turns, and the greeting before there are any.

import { ending } from "./cards.js";
import { arrange, button, el, redraw } from "./dom.js";
import { announce, attempt } from "./notices.js";
import { TurnView, bubble, dots } from "./turn.js";
import { t } from "./words.js";

const NEAR_END = 48; // pixels

export class Transcript {
  #views = new Map();
  #top = el("div.stack");
  #turns = el("div.turns");
  #sending = el("div.stack");
  #news = [];
  #following = true;
  #scrolled = 0;

  constructor(page) {
    this.page = page;
    const column = el("div.column", {}, this.#top, this.#turns, this.#sending);
    const attributes = {
      role: "region",
      "aria-label": t("Conversation"),
      tabindex: 0,
      onscroll: () => this.#noteScroll(),
    };
    this.node = el("div.transcript", attributes, column);
    const sizes = new ResizeObserver(() => this.#following && this.node.scrollTo(0, this.node.scrollHeight));
    for (const it of [column, this.node]) sizes.observe(it);
    page.chat.addEventListener("turn", ({ detail }) => detail.news && this.#news.push(detail.turn));
  }

  update() {
    const { chat, files } = this.page;
    const { turns, sending } = chat;
    const fresh = !chat.id && !sending;
    if (sending || !turns.length) this.#following = !fresh;
    this.#views = new Map(turns.map((it) => [it.id, this.#views.get(it.id) ?? new TurnView(this.page, it)]));
    arrange(
      this.#turns,
      turns.map((it) => this.#views.get(it.id).update(it, it === turns.at(-1)).node),
    );
    redraw(this.#top, [fresh, chat.earlier], () => (fresh ? this.#welcome() : this.#earlier()));
    redraw(this.#sending, sending, () => sending && [bubble(files, sending), !chat.handedOff && dots()]);
    for (const turn of this.#news.splice(0)) this.#tell(turn);
  }

  /** The list follows an answer down until the user scrolls up. */
  #noteScroll() {
    const { scrollTop, scrollHeight, clientHeight } = this.node;
    if (scrollHeight - scrollTop - clientHeight < NEAR_END) this.#following = true;
    else if (scrollTop < this.#scrolled) this.#following = false;
    this.#scrolled = scrollTop;
  }

  /** A screen reader hears each outcome once, not every piece of a stream. */
  #tell(turn) {
    const view = this.#views.get(turn.id);
    if (!view || turn.status === "running") return;
    const wait = turn.waits[0];
    const waiting = wait && (wait.kind === "question" ? wait.reason : view.node.querySelector(".card")?.innerText);
    const words = (turn.speaker === "staff" && turn.message) || waiting || ending(turn) || view.spoken;
    if (words) announce(words);
    if (turn.output != null && this.page.composer.spokenRuns.delete(turn.id)) view.readAloud();
  }

  #welcome() {
    const { chat, composer } = this.page;
    const { greeting, suggestions } = chat.assistant;
    const suggested = suggestions.map((text) => button(text, () => composer.say(text), "suggestion"));
    return el("div.welcome", {}, el("h2.text", {}, greeting || t("How can I help?")), suggested);
  }

  #earlier() {
    const { chat } = this.page;
    return (
      chat.earlier &&
      button(
        t("Show earlier messages"),
        attempt(() => chat.loadEarlier()),
        "chip.earlier",
      )
    );
  }
}
