// Making elements. A string is always text, never markup.

import { icon } from "./icons.js";

/** `el("p.note", {role: "status", onclick}, ...children)`. Attributes and children that are false or null are left out. */
export function el(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(key, value === true ? "" : value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export function button(label, onclick, look = "plain") {
  return el(`button.${look}`, { type: "button", onclick }, label);
}

export function iconButton(name, label, onclick) {
  return el("button.icon", { type: "button", title: label, "aria-label": label, onclick }, icon(name));
}

const shown = new WeakMap();

/** Fills `node` anew only if `facts` have changed, so that focus, selection and open folds survive an update. */
export function redraw(node, facts, draw) {
  const key = JSON.stringify(facts);
  if (shown.get(node) !== key) fill(node, draw());
  shown.set(node, key);
}

/** Makes `nodes` the children of `parent`, and moves none that is already in its place. */
export function arrange(parent, given) {
  const nodes = given.filter(Boolean);
  const wanted = new Set(nodes);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  nodes.forEach((node, n) => parent.children[n] === node || parent.insertBefore(node, parent.children[n] ?? null));
}

export function readable(value) {
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}
