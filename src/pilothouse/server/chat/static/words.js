// The page's language. Its English words are the keys of the other's.

import { ZH } from "./zh.js";

const asked = new URLSearchParams(location.search).get("lang") || navigator.language;
export const language = asked.toLowerCase().startsWith("zh") ? "zh-CN" : "en";

export function t(english, values = {}) {
  const words = language === "en" ? english : (ZH[english] ?? english);
  return words.replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

/** A tool's or an argument's name, for people: `close_card` is "Close card". */
export function spelled(name) {
  return name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
}
