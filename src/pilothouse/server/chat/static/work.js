// The folds above an answer: the model's thinking, and the tools that it used.

import { arrange, el, readable, redraw } from "./dom.js";
import { Rating } from "./rating.js";
import { spelled, t } from "./words.js";

function outcome(status) {
  const words = { ok: t("Done"), running: t("Running"), waiting: t("Waiting"), unfinished: t("Not finished") };
  return words[status] ?? (status === "error" ? t("Failed") : t("Not done"));
}

export class Work {
  #thought = el("p.text.soft");
  #thinking = el("details.fold", {}, el("summary", {}, t("Thinking")), this.#thought);
  #summary = el("summary");
  #list = el("ol.steps");
  #steps = el("details.fold", {}, this.#summary, this.#list);
  #rows = new Map();
  node = el("div.work");

  constructor(chat) {
    this.chat = chat;
    this.#steps.open = chat.may("review"); // staff rate steps as they happen
  }

  update(turn, live) {
    const thinking = (live && live.earlierThinking + live.thinking) || turn.thinking;
    const known = new Map(turn.steps.map((it) => [it.id, it]));
    for (const [id, step] of live?.steps ?? []) known.set(id, { ...known.get(id), ...step });
    const steps = [...known.values()];
    const running = steps.findLast((it) => it.status === "running");
    const count = steps.length === 1 ? t("1 step") : t("{count} steps", { count: steps.length });
    redraw(this.#thought, thinking, () => thinking);
    redraw(this.#summary, [count, running?.tool], () => (running ? `${count} · ${spelled(running.tool)}…` : count));
    arrange(
      this.#list,
      steps.map((step) => this.#row(turn, step)),
    );
    arrange(this.node, [thinking && this.#thinking, steps.length && this.#steps]);
  }

  #row(turn, step) {
    if (!this.#rows.has(step.id)) this.#rows.set(step.id, new StepRow(this.chat, turn, step));
    return this.#rows.get(step.id).update(step);
  }
}

class StepRow {
  #line = el("span.line");
  #inside = el("div");

  /** Only staff are sent a step's `path`, arguments and result. */
  constructor(chat, turn, { path }) {
    this.rating = path && chat.may("review") ? new Rating(chat, turn.id, path) : null;
    const body = path ? el("details", {}, el("summary", {}, this.#line), this.#inside) : this.#line;
    this.node = el("li", {}, body, this.rating?.node);
  }

  update({ tool, status, path, arguments: given, result, rating }) {
    const name = path ? el("code", {}, tool) : el("span", {}, spelled(tool));
    redraw(this.#line, status, () => [
      el("i.dot", { "data-status": status }),
      name,
      el("span.soft", {}, outcome(status)),
    ]);
    const part = (label, value) =>
      value != null && [el("p.soft", {}, label), el("pre", { tabindex: 0 }, readable(value))];
    const returned = status === "ok" ? (result?.data ?? result) : result;
    redraw(this.#inside, [given, result], () => [part(t("Arguments"), given), part(t("Result"), returned)]);
    this.rating?.update(rating);
    return this.node;
  }
}
