// The files that will go with the next message.

import { el, fill, iconButton } from "./dom.js";
import { IMAGES } from "./files.js";
import { complain } from "./notices.js";
import { t } from "./words.js";

const MOST = 12;

export class Tray {
  node = el("div.row");
  #items = new Set();

  constructor(files, changed) {
    Object.assign(this, { files, changed });
  }

  get ids() {
    return [...this.#items].map((it) => it.id);
  }

  get uploading() {
    return this.ids.includes(undefined);
  }

  /** `sees`: whether images are welcome. */
  async add(file, sees = true) {
    if (this.#items.size >= MOST) return complain(new Error(t("A message can hold {most} files.", { most: MOST })));
    if (!sees && IMAGES.includes(file.type)) return complain(new Error(t("This assistant cannot read images.")));
    const item = {
      node: el(
        "span.chip",
        { "aria-busy": "true" },
        el("i.dot", { "data-status": "running" }),
        el("span.clip", {}, file.name),
      ),
    };
    this.#items.add(item);
    this.#show();
    try {
      item.id = await this.files.add(file);
      const remove = iconButton("close", t("Remove {name}", { name: file.name }), () => this.#remove(item));
      item.node = el("span.chip", {}, this.files.label(item.id), remove);
    } catch (error) {
      this.#items.delete(item);
      complain(error);
    }
    this.#show();
  }

  /** Empties it, and returns a function that puts everything back. */
  take() {
    const taken = [...this.#items];
    this.#items.clear();
    this.#show();
    return () => {
      this.#items = new Set([...taken, ...this.#items]);
      this.#show();
    };
  }

  #remove(item) {
    this.#items.delete(item);
    this.#show();
    this.files.remove(item.id).catch(complain);
  }

  #show() {
    fill(
      this.node,
      [...this.#items].map((it) => it.node),
    );
    this.changed();
  }
}
