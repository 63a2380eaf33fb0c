// Where the user writes, attaches and speaks.

import { newKey } from "./api.js";
import { openCamera } from "./camera.js";
import { arrange, button, el, fill, iconButton } from "./dom.js";
import { icon } from "./icons.js";
import { alerts, attempt, complain } from "./notices.js";
import { Tray } from "./tray.js";
import { microphoneButton } from "./voice.js";
import { t } from "./words.js";

const IME_KEY = 229; // Safari ends a composition before it reports the Enter that ended it
const touch = matchMedia("(pointer: coarse)");

export class Composer {
  /** The runs whose message was spoken, so that their answer is too. */
  spokenRuns = new Set();
  #quote = el("div.quote");
  #tools = el("div.tools");
  #spoken = false;
  #unsent = null;

  constructor(chat, files) {
    this.chat = chat;
    this.tray = new Tray(files, () => this.update());
    this.input = el("textarea", {
      rows: 1,
      maxlength: 100_000,
      "aria-label": t("Message"),
      oninput: () => this.update(),
      onkeydown: (event) => this.#onKey(event),
      onpaste: (event) => this.#onFiles(event, event.clipboardData),
    });
    this.#makeControls();
    const handlers = {
      ondragover: (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
      ondrop: (event) => this.#onFiles(event, event.dataTransfer),
    };
    this.node = el("div.composer", handlers, this.#quote, this.tray.node, this.input, this.#tools, this.picker);
  }

  update() {
    const { chat, input } = this;
    const withModel = (control) => chat.has(control) && !chat.handedOff;
    const asked = chat.turns.at(-1)?.waits.some((it) => it.kind === "question");
    const controls = [
      withModel("upload") && this.attach,
      withModel("video") && this.camera,
      withModel("deep_search") && this.deep,
      this.gap,
      chat.has("voice") && this.microphone,
      chat.busy ? this.stop : this.send,
    ];
    arrange(this.#tools, controls);
    if (this.quoted !== chat.id) fill(this.#quote);
    input.placeholder = chat.handedOff
      ? t("Write to our staff…")
      : asked
        ? t("Type your answer…")
        : t("Write a message…");
    this.send.disabled = this.tray.uploading || !(input.value.trim() || this.tray.ids.length);
    this.stop.disabled = Boolean(chat.sending);
  }

  /** On a phone the keyboard would cover the answer. */
  focus() {
    if (!touch.matches) this.input.focus();
  }

  /** Sends a message that the user chose, and leaves what they have typed. */
  say(text) {
    this.focus();
    if (!this.chat.busy) this.chat.send({ text, deep: this.#deep }).catch(complain);
  }

  addTo(turn) {
    const words = el("span.clip", {}, t("Adding to: {request}", { request: turn.message }));
    fill(
      this.#quote,
      words,
      iconButton("close", t("Cancel"), () => fill(this.#quote)),
    );
    this.quoted = this.chat.id;
    this.input.focus();
  }

  get #deep() {
    return this.deep.ariaPressed === "true" && !this.chat.handedOff;
  }

  #makeControls() {
    const { chat } = this;
    this.picker = el("input", {
      type: "file",
      multiple: true,
      hidden: true,
      onchange: (event) => this.#onFiles(event, this.picker),
    });
    this.attach = iconButton("attach", t("Attach a file"), () => this.picker.click());
    this.camera = iconButton("camera", t("Camera or video"), () => openCamera((frame) => this.tray.add(frame)));
    this.deep = button([icon("search"), t("Deep search")], () => (this.deep.ariaPressed = !this.#deep), "chip");
    this.deep.ariaPressed = false;
    this.gap = el("span.gap");
    this.microphone = microphoneButton(chat.assistant.name, (words) => this.#hear(words));
    this.send = iconButton("send", t("Send"), () => this.#submit());
    this.stop = iconButton(
      "stop",
      t("Stop"),
      attempt(() => chat.stop().then(() => this.focus())),
    );
    for (const it of [this.send, this.stop]) it.classList.add("primary");
  }

  #onKey(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === IME_KEY) return;
    event.preventDefault();
    this.#submit();
  }

  /** Office programs copy text with a picture of it, and the text is what was meant. */
  #onFiles(event, source) {
    if (!source.files.length || (event.type === "paste" && source.getData("text/plain"))) return;
    event.preventDefault();
    if (this.attach.isConnected) for (const file of source.files) this.tray.add(file, this.chat.has("images"));
    this.picker.value = "";
  }

  /** The words are not sent until the user has seen them: a misheard amount could be acted on. */
  #hear(words) {
    this.input.value = [this.input.value.trim(), words].filter(Boolean).join(" ");
    this.#spoken = this.chat.has("speech");
    this.update();
    this.focus();
  }

  async #submit() {
    if (this.send.disabled || this.chat.busy) return;
    const [typed, spoken] = [this.input.value.trim(), this.#spoken];
    const text = this.#quote.hasChildNodes() ? t("To add to my last request: {more}", { more: typed }) : typed;
    const message = { text, uploads: this.tray.ids, deep: this.#deep };
    // A message that seemed to fail may have arrived, so sending it again must use the same key.
    const content = JSON.stringify([this.chat.id, message]);
    if (this.#unsent?.content !== content) this.#unsent = { content, key: newKey() };
    [this.input.value, this.#spoken] = ["", false];
    const putBack = this.tray.take();
    fill(alerts);
    this.focus();
    try {
      const run = await this.chat.send({ ...message, key: this.#unsent.key });
      if (spoken) this.spokenRuns.add(run);
      this.#unsent = null;
      fill(this.#quote);
    } catch (error) {
      this.input.value = [typed, this.input.value].filter(Boolean).join("\n");
      putBack();
      complain(error);
    }
  }
}
