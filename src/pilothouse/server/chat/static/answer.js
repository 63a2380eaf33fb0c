// An answer's text, as it streams and when it is whole, with the sources that it cites.

import { openDialog } from "./dialog.js";
import { button, el, fill, readable, redraw } from "./dom.js";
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
  #draft = null;

  update(turn, live) {
    if (turn.output == null && live?.writing) return this.#write(live);
    this.#draft = null;
    redraw(this.node, [turn.output, turn.html, turn.citations], () => turn.output != null && whole(turn));
  }

  #write({ settled, open, unrendered, late }) {
    if (this.#draft?.settled !== settled) {
      this.#draft = { settled, shown: 0, tail: el("div.prose") };
      const gap = late && el("p.soft", {}, "…");
      redraw(this.node, Math.random(), () => el("div.prose", {}, gap, this.#draft.tail));
    }
    const draft = this.#draft;
    while (draft.shown < settled.length) draft.tail.before(parsed(settled[draft.shown++]));
    redraw(draft.tail, [open, unrendered], () => parsed(open));
    if (draft.tail.querySelector(".unrendered")) return;
    const last = [...draft.tail.querySelectorAll("p, li, td, pre, h1, h2, h3")].at(-1) ?? draft.tail;
    last.append(el("span.unrendered", {}, unrendered));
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
  return el("button.mark", { type: "button", title: label, "aria-label": label, onclick: () => openSource(source) }, `${source.n}`);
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
