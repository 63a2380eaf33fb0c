// Still frames for a vision model, from the camera or from a clip. No video leaves the browser.

import { openDialog } from "./dialog.js";
import { button, el } from "./dom.js";
import { attempt } from "./notices.js";
import { t } from "./words.js";

const FRAMES = 6;
const SECONDS_APART = 0.6;
const LONGEST_SIDE = 1024;

/** `take` is called with each frame, as a JPEG file. */
export function openCamera(take) {
  const video = el("video", { playsinline: true, autoplay: true, hidden: true, "aria-label": t("Camera") });
  const problems = el("div", { role: "alert" });
  const collect = attempt(async (frames) => {
    dialog.ariaBusy = true;
    try {
      for await (const frame of frames) if (dialog.open) take(frame);
      dialog.close();
    } finally {
      dialog.ariaBusy = false;
    }
  }, problems);
  const picker = el("input", {
    type: "file",
    accept: "video/*",
    hidden: true,
    onchange: () => collect(fromClip(picker.files[0])),
  });
  const shutters = [
    button(t("Take a photo"), () => collect(fromCamera(video, 1)), "primary"),
    button(t("Film a moment"), () => collect(fromCamera(video, FRAMES))),
  ];
  const controls = el(
    "div.row",
    {},
    shutters,
    button(t("Choose a clip"), () => picker.click()),
    picker,
  );
  const note = el(
    "p.soft",
    {},
    t("The assistant is sent up to {count} still frames, with no sound.", { count: FRAMES }),
  );
  const dialog = openDialog("sheet", t("Camera or video"), video, note, problems, controls);
  for (const it of shutters) it.disabled = true;
  video.muted = true;
  video.onplaying = () => shutters.forEach((it) => (it.disabled = false));
  attempt(() => showCamera(video, dialog), problems)();
}

async function showCamera(video, dialog) {
  if (!navigator.mediaDevices) throw new Error(t("The camera needs a secure (https) page."));
  const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } });
  const release = () => stream.getTracks().forEach((it) => it.stop());
  if (!dialog.open) return release();
  dialog.addEventListener("close", release);
  Object.assign(video, { srcObject: stream, hidden: false });
}

async function* fromCamera(video, count) {
  for (let n = 1; n <= count && video.isConnected; n++) {
    yield await still(video, count === 1 ? "photo.jpg" : `frame-${n}.jpg`);
    if (n < count) await new Promise((resolve) => setTimeout(resolve, SECONDS_APART * 1000));
  }
}

async function* fromClip(file) {
  const video = el("video", { preload: "auto" });
  const change = (settings, event) =>
    new Promise((resolve, reject) => {
      video.addEventListener(event, resolve, { once: true });
      video.onerror = () => reject(new Error(t("This browser cannot read that clip.")));
      Object.assign(video, settings);
    });
  try {
    await change({ src: URL.createObjectURL(file) }, "loadeddata");
    if (!video.videoWidth) throw new Error(t("This browser cannot read that clip."));
    // A clip that a browser recorded does not state its length until its end has been sought.
    if (video.duration === Infinity) await change({ currentTime: Number.MAX_SAFE_INTEGER }, "seeked");
    for (let n = 1; n <= FRAMES; n++) {
      await change({ currentTime: (video.duration * (n - 0.5)) / FRAMES }, "seeked");
      yield await still(video, `frame-${n}.jpg`);
    }
  } finally {
    URL.revokeObjectURL(video.src);
  }
}

async function still(video, name) {
  const scale = Math.min(1, LONGEST_SIDE / Math.max(video.videoWidth, video.videoHeight));
  const canvas = el("canvas", {
    width: Math.round(video.videoWidth * scale),
    height: Math.round(video.videoHeight * scale),
  });
  canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
  const picture = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.85));
  return new File([picture], name, { type: picture.type });
}
