// Thumbs, tags and a correction, for an answer or for one step.

import { call, path } from "./api.js";
import { openDialog } from "./dialog.js";
import { el, iconButton } from "./dom.js";
import { announce, attempt } from "./notices.js";
import { t } from "./words.js";

// Tags are stored in English, whatever the page's language.
const answerTags = () => ({
  "wrong answer": t("Wrong answer"),
  incomplete: t("Incomplete"),
  "off topic": t("Off topic"),
  "too slow": t("Too slow"),
  accurate: t("Accurate"),
  clear: t("Clear"),
});
const stepTags = () => ({
  "redundant step": t("Redundant step"),
  "wrong instruction": t("Wrong instruction"),
  "wrong tool": t("Wrong tool"),
  "wrong arguments": t("Wrong arguments"),
});

export class Rating {
  #given; // here, and so newer than what a stream may still say

  /** `step` is a step's path, or empty for the answer. */
  constructor(chat, run, step = "") {
    Object.assign(this, { user: chat.me.user, address: path`runs/${run}/feedback`, step });
    const rate = attempt((score) => this.#rate(score));
    this.up = iconButton("up", step ? t("Good step") : t("Good answer"), () => rate(1));
    this.down = iconButton("down", step ? t("Bad step") : t("Bad answer"), () => rate(0));
    const more = iconButton(
      "note",
      step ? t("Tag this step") : t("Tag or correct"),
      attempt(async () => this.#ask(await this.#label())),
    );
    this.node = el("span.rating", {}, this.up, this.down, more);
  }

  update(score) {
    this.score = this.#given === undefined ? score : this.#given;
    this.up.ariaPressed = this.score != null && this.score >= 0.5;
    this.down.ariaPressed = this.score != null && this.score < 0.5;
  }

  /** A new label replaces the whole of the old, so each change starts from that. */
  async #label() {
    const { labels } = await call("GET", this.address);
    const mine = labels.find((it) => it.by === this.user && it.step === this.step && it.judge === "person");
    const { score = null, scores = {}, tags = [], comment = "", correction } = mine ?? {};
    const calls = correction?.calls.map((it) => ({ name: it.name, arguments: JSON.parse(it.arguments) }));
    return { score, scores, tags, comment, correction: calls?.length ? calls : (correction?.text ?? null) };
  }

  async #save(label) {
    await call("POST", this.address, { ...label, step: this.step });
    this.#given = label.score;
    this.update();
    announce(t("Thank you. Your feedback is saved."));
  }

  async #rate(score) {
    const label = { ...(await this.#label()), score: score === this.score ? null : score };
    await this.#save(label);
    if (label.score === 0 && !this.step) this.#ask(label);
  }

  #ask(label) {
    const known = this.step ? stepTags() : answerTags();
    const box = (tag) => el("input", { type: "checkbox", name: "tags", value: tag, checked: label.tags.includes(tag) });
    const tags = [...new Set([...Object.keys(known), ...label.tags])].map((it) =>
      el("label.chip", {}, box(it), known[it] ?? it),
    );
    const field = (name, title) =>
      el("label.field", {}, title, el("textarea", { name, rows: 3, maxlength: 10_000 }, label[name]));
    const problems = el("div", { role: "alert" });
    const save = attempt(async () => {
      const typed = new FormData(form);
      const correction = this.step ? label.correction : typed.get("correction").trim() || null;
      await this.#save({ ...label, tags: typed.getAll("tags"), comment: typed.get("comment"), correction });
      dialog.close();
    }, problems);
    const onsubmit = (event) => {
      event.preventDefault();
      save();
    };
    const form = el(
      "form",
      { onsubmit },
      el("div.row", { role: "group", "aria-label": t("Tags") }, tags),
      field("comment", t("Comment")),
      !this.step && field("correction", t("What should the answer have been?")),
      problems,
      el("button.primary", {}, t("Send feedback")),
    );
    const dialog = openDialog("sheet", t("Feedback"), form);
  }
}
