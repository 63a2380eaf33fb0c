// Uploads: sending them, and naming them in the turns that hold them.

import { ApiError, call, path, request } from "./api.js";
import { button, el, fill } from "./dom.js";
import { icon } from "./icons.js";
import { attempt } from "./notices.js";
import { t } from "./words.js";

const LARGEST = 10 * 2 ** 20;
export const IMAGES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

export class Files {
  #known = new Map();
  #listing = null;

  constructor(assistant) {
    this.assistant = assistant;
  }

  /** Resolves to the upload's id. */
  async add(file) {
    if (file.size > LARGEST) throw new ApiError("too_large");
    const upload = await call("POST", path`assistants/${this.assistant}/uploads?name=${file.name}`, file);
    const preview =
      IMAGES.includes(upload.media_type) && URL.createObjectURL(file.slice(0, file.size, upload.media_type));
    this.#known.set(upload.id, { name: upload.name, preview });
    return upload.id;
  }

  remove(id) {
    URL.revokeObjectURL(this.#known.get(id).preview);
    return call("DELETE", path`uploads/${id}`);
  }

  label(id) {
    const { name, preview } = this.#known.get(id) ?? { name: t("File") };
    return [preview ? el("img", { src: preview, alt: "" }) : icon("file"), el("span.clip", {}, name)];
  }

  /** A button that downloads it. */
  chip(id) {
    const chip = button(
      this.label(id),
      attempt(() => this.#download(id)),
      "chip",
    );
    if (!this.#known.has(id))
      (this.#listing ??= this.#list()).then(
        () => fill(chip, this.label(id)),
        () => (this.#listing = null),
      );
    return chip;
  }

  /** One list costs less of a user's rate limit than a request for each file. */
  async #list(after = "") {
    const { items, next } = await call("GET", `uploads?limit=200${after}`);
    for (const { id, name } of items) if (!this.#known.has(id)) this.#known.set(id, { name });
    if (next) await this.#list(path`&after=${next}`);
  }

  async #download(id) {
    const content = await (await request("GET", path`uploads/${id}/content`)).blob();
    const href = URL.createObjectURL(content);
    el("a", { href, download: this.#known.get(id)?.name ?? id }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}
