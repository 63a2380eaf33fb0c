// One turn on the screen: the message, the work, the answer, and what can be done with it.

import { Answer } from "./answer.js";
import { ending, offerCard, waitCard } from "./cards.js";
import { hasEnded } from "./chat.js";
import { arrange, button, el, iconButton, readable, redraw } from "./dom.js";
import { announce, attempt } from "./notices.js";
import { Rating } from "./rating.js";
import { t } from "./words.js";
import { Work } from "./work.js";

export function bubble(files, { message, uploads = [] }) {
  return [
    uploads.length > 0 &&
      el(
        "div.row.sent",
        {},
        uploads.map((id) => files.chip(id)),
      ),
    message && el("p.bubble.text", {}, el("span.unseen", {}, t("You: ")), message),
  ];
}

export function dots() {
  return el("p.dots", { role: "img", "aria-label": t("Working") }, el("i"), el("i"), el("i"));
}

export class TurnView {
  #said = el("div.stack");
  #cards = el("div.stack");
  #actions = el("div.actions");
  #next = el("div.row");
  #answer = new Answer();

  /** `page` has the `chat`, and the `composer`, `files` and `speaker` that all turns share. */
  constructor(page, { id }) {
    Object.assign(this, page);
    this.work = new Work(this.chat);
    this.rating = new Rating(this.chat, id);
    this.copy = iconButton(
      "copy",
      t("Copy"),
      attempt(() => this.#copy()),
    );
    this.speak = iconButton("speak", t("Read aloud"), () => this.readAloud());
    this.regenerate = iconButton(
      "regenerate",
      t("Regenerate"),
      attempt(() => this.chat.regenerate(this.turn).then(this.#done)),
    );
    this.node = el(
      "article.turn",
      {},
      this.#said,
      this.work.node,
      this.#answer.node,
      this.#cards,
      this.#actions,
      this.#next,
    );
  }

  get spoken() {
    return this.#answer.text;
  }

  update(turn, isLast) {
    const { chat } = this;
    const live = hasEnded(turn) ? null : chat.live(turn.id);
    const state = JSON.stringify([isLast, isLast && chat.busy, chat.handedOff, chat.scene]);
    if (turn === this.turn && state === this.state && hasEnded(turn)) return this;
    Object.assign(this, { turn, state });
    const working = turn.status === "running" && !live?.writing && !chat.handedOff;
    const mayGoOn = isLast && hasEnded(turn) && !chat.busy && !chat.handedOff && turn.speaker === "user";
    redraw(this.#said, [turn.message, turn.uploads, turn.questions], () => this.#drawSaid(turn));
    this.work.update(turn, live);
    this.#answer.update(turn, live);
    redraw(this.#cards, [turn.status, turn.erased, turn.waits, turn.offers, chat.scene, working], () =>
      this.#drawCards(turn, working),
    );
    this.#showActions(turn, mayGoOn);
    redraw(this.#next, mayGoOn, () => mayGoOn && turn.output != null && this.#drawNext(turn));
    return this;
  }

  readAloud() {
    this.speaker.toggle(this.spoken, this.speak);
  }

  #done = () => this.composer.focus();

  async #copy() {
    await navigator.clipboard.writeText(readable(this.turn.output));
    announce(t("Copied."));
  }

  #drawSaid(turn) {
    if (turn.speaker === "hand_back") return el("p.divider", {}, t("You are back with the assistant."));
    if (turn.speaker === "staff")
      return el("div.staff", {}, el("p.title", {}, t("Staff")), el("p.text", {}, turn.message));
    const asked = (it) => [el("p.text", {}, it.question), bubble(this.files, { message: readable(it.answer) })];
    return [bubble(this.files, turn), turn.questions.map(asked)];
  }

  #drawCards(turn, working) {
    const why = ending(turn);
    const cause = why && this.chat.may("read_runs") && turn.status !== "cancelled" && turn.reason;
    return [
      working && dots(),
      turn.waits.map((wait) => waitCard(this.chat, turn, wait, this.#done)),
      turn.offers?.map((offer) => offerCard(this.chat, offer, this.#done)),
      why && el(turn.status === "failed" ? "p.notice.bad" : "p.soft", {}, why),
      cause && el("p.text.soft", {}, t("Only staff see this: {cause}", { cause })),
    ];
  }

  #showActions(turn, mayGoOn) {
    const answered = turn.output != null;
    const controls = [
      answered && navigator.clipboard && this.copy,
      answered && this.chat.has("speech") && this.speak,
      mayGoOn && !turn.erased && (answered || turn.status !== "done") && this.regenerate,
      answered && this.rating.node,
    ];
    this.rating.update(turn.rating);
    arrange(this.#actions, controls);
  }

  #drawNext(turn) {
    return [
      button(t("Add to the request"), () => this.composer.addTo(turn), "chip"),
      button(t("Continue"), () => this.composer.say(t("Please continue.")), "chip"),
      button(t("Start anew"), () => this.chat.open(null).then(this.#done), "chip"),
    ];
  }
}
