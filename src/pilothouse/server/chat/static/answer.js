// An answer's text, as it streams and when it is whole, with the sources that it cites.

import { openDialog } from "./dialog.js";
import { arrange, button, el, fill, readable, redraw } from "./dom.js";
import { t } from "./words.js";

const MARK = /([[【［]\^?\d[\d\s,，、;–-]{0,60}[\]】］])/;
// The page's only way from a string to markup. It is given nothing but what the server rendered.
const trusted = window.trustedTypes?.createPolicy("answer", { createHTML: (html) => html });

function parsed(html) {
  const template = el("template");
  template.innerHTML = trusted?.createHTML(html) ?? html;
  for (const table of template.content.querySelectorAll("table")) table.tabIndex = 0; // it may scroll
  return template.content;
}

export class Answer {
  node = el("div.answer");
  #whole = el("div.stack");
  #draft = null;

  get text() {
    return this.#whole.querySelector(".prose")?.innerText ?? "";
  }

  update(turn, live) {
    const answered = turn.output != null;
    if (answered || !live?.writing) this.#draft = null;
    else if (this.#draft?.settled !== live.settled) this.#draft = new Draft(live);
    this.#draft?.write(live);
    redraw(this.#whole, [turn.output, turn.html, turn.citations], () => answered && whole(turn));
    arrange(this.node, [answered && this.#whole, this.#draft?.node]);
  }
}

/** Blocks that have settled are added once. Only the last ones are drawn again. */
class Draft {
  #tail = el("div.prose");
  #shown = 0;

  constructor({ settled, late }) {
    this.settled = settled;
    this.node = el("div.prose", {}, late && el("p.soft", {}, "…"), this.#tail);
  }

  write({ open, unrendered }) {
    while (this.#shown < this.settled.length) this.#tail.before(parsed(this.settled[this.#shown++]));
    redraw(this.#tail, [open, unrendered], () => {
      const blocks = parsed(open);
      ([...blocks.querySelectorAll("p, li, td, pre, h1, h2, h3")].at(-1) ?? blocks).append(unrendered);
      return blocks;
    });
  }
}

function whole({ output, html, citations }) {
  const prose = el("div.prose", {}, html == null ? el("p.text", {}, readable(output)) : parsed(html));
  if (!citations.length) return prose;
  linkMarks(prose, citations);
  const chip = (it) => button([el("b", {}, `${it.n}`), el("span.clip", {}, titleOf(it))], () => openSource(it), "chip");
  return [prose, el("div.row", { role: "group", "aria-label": t("Sources") }, citations.map(chip))];
}

function linkMarks(prose, citations) {
  const walker = document.createTreeWalker(prose, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) if (!walker.currentNode.parentElement.closest("code, a")) texts.push(walker.currentNode);
  for (const text of texts) {
    const pieces = text.data.split(MARK).map((piece, n) => {
      const sources = n % 2 ? citations.filter((it) => names(piece, it.n)) : [];
      return sources.length ? sources.map(mark) : piece;
    });
    text.replaceWith(fill(new DocumentFragment(), pieces));
  }
}

/** Whether a mark such as [1, 3-5] includes `n`. */
function names(piece, n) {
  return [...piece.matchAll(/(\d+)(?:\s*[–-]\s*(\d+))?/g)].some(([, first, last = first]) => first <= n && n <= last);
}

function mark(source) {
  const label = t("Source {n}: {title}", { n: source.n, title: titleOf(source) });
  return el(
    "button.mark",
    { type: "button", title: label, "aria-label": label, onclick: () => openSource(source) },
    `${source.n}`,
  );
}

function titleOf(source) {
  return source.title || source.heading || t("Untitled");
}

function openSource(source) {
  const { heading, page, sheet, row, url, text } = source;
  const place = [heading, page && t("Page {page}", { page }), sheet, row && t("Row {row}", { row })].filter(Boolean);
  const link = { href: url, title: url, target: "_blank", rel: "noopener noreferrer" };
  openDialog(
    "sheet",
    titleOf(source),
    place.length > 0 && el("p.soft", {}, place.join(" · ")),
    el("blockquote.text", { tabindex: 0 }, text),
    /^https?:\/\//i.test(url ?? "") && el("a", link, t("Open the original")),
  );
}
