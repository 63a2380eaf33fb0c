// Recording the user, and reading answers aloud.

import { call, path, request } from "./api.js";
import { iconButton } from "./dom.js";
import { announce, attempt, complain } from "./notices.js";
import { t } from "./words.js";

const LONGEST_RECORDING = 120; // seconds
const PASSAGE = /[^]{1,1000}(?:$|[.!?]\s|[。！？\n])|[^]{1,1000}/gu;

/** Press to record, and again to have `heard` called with the words. Null where a browser has no microphone to give. */
export function microphoneButton(assistant, heard) {
  if (!navigator.mediaDevices || !window.MediaRecorder) return null;
  let recorder = null;
  const dictate = attempt(async () => {
    const stream = await navigator.mediaDevices.getUserMedia({ audio: true });
    try {
      recorder = new MediaRecorder(stream);
      control.ariaPressed = true;
      announce(t("Recording. Press again to finish."));
      const audio = await record(recorder).finally(() => stream.getTracks().forEach((it) => it.stop()));
      Object.assign(control, { ariaPressed: false, ariaBusy: true });
      heard(await transcribe(assistant, audio));
    } finally {
      Object.assign(control, { ariaPressed: false, ariaBusy: false });
    }
  });
  const control = iconButton("microphone", t("Speak"), () =>
    recorder?.state === "recording" ? recorder.stop() : dictate(),
  );
  control.classList.add("recorder");
  control.ariaPressed = false;
  return control;
}

function record(recorder) {
  const limit = setTimeout(() => recorder.stop(), LONGEST_RECORDING * 1000);
  return new Promise((resolve) => {
    recorder.ondataavailable = (event) => resolve(event.data);
    recorder.start();
  }).finally(() => clearTimeout(limit));
}

async function transcribe(assistant, audio) {
  const format = audio.type.match(/\/(\w+)/)?.[1] ?? "webm";
  const { text } = audio.size
    ? await call("POST", path`assistants/${assistant}/transcribe?format=${format}`, audio)
    : { text: "" };
  if (!text.trim()) throw new Error(t("No words were heard. Try again."));
  return text.trim();
}

/** Reads one answer at a time, a passage at a time, so that a long one starts at once. */
export class Speaker {
  #reading = null;

  constructor(assistant) {
    this.address = path`assistants/${assistant}/speak`;
  }

  /** `control` is shown as pressed while it reads. */
  async toggle(text, control) {
    const wasReading = control.ariaPressed === "true";
    this.stop();
    if (wasReading) return;
    const { signal } = (this.#reading = new AbortController());
    control.ariaPressed = true;
    signal.addEventListener("abort", () => (control.ariaPressed = false));
    try {
      for (const passage of text.match(PASSAGE) ?? []) {
        await play(await (await request("POST", this.address, { body: { text: passage }, signal })).blob(), signal);
      }
    } catch (error) {
      complain(error);
    }
    if (!signal.aborted) this.stop();
  }

  stop() {
    this.#reading?.abort();
  }
}

function play(sound, signal) {
  const audio = new Audio(URL.createObjectURL(sound));
  signal.addEventListener("abort", () => audio.pause());
  return new Promise((resolve, reject) => {
    audio.onpause = audio.onended = resolve;
    audio
      .play()
      .catch(() => (signal.aborted ? resolve() : reject(new Error(t("The browser could not play the answer.")))));
  }).finally(() => URL.revokeObjectURL(audio.src));
}
