// What a run's stream has told of it so far.

export class Live {
  steps = new Map();
  earlierThinking = "";
  thinking = "";

  /** `late`: the page attached after the run began, so the start of its text may be missing. */
  constructor(late) {
    this.#dropText();
    this.late = late;
  }

  hear(type, data) {
    if (type === "thinking") this.thinking += data.text;
    if (type === "text") this.unrendered += data.text;
    if (type === "draft") {
      if (data.settled) this.settled.push(data.settled);
      Object.assign(this, { open: data.open, unrendered: "" });
    }
    if (type === "step") {
      this.steps.set(data.id, { ...this.steps.get(data.id), ...data });
      if (this.thinking) this.earlierThinking += `${this.thinking}\n\n`;
    }
    if (type === "step" || type === "reset") this.#dropText();
  }

  get writing() {
    return Boolean(this.open || this.unrendered);
  }

  #dropText() {
    Object.assign(this, { thinking: "", settled: [], open: "", unrendered: "" });
  }
}
