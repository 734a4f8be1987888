// The page's sentences, in English or Chinese.

import { elements } from "./dom.js";
import { announce } from "./events.js";
import { recall, remember } from "./memory.js";
import { english } from "./words/english.js";
import { chinese } from "./words/chinese.js";

let inChinese = (recall("language") ?? navigator.language).startsWith("zh");

/**
 * @param {string} name
 * @param {(string | number)[]} values for its {0}, {1} and so on
 */
export function say(name, ...values) {
  /** @type {Record<string, string>} */
  const words = inChinese ? chinese : english;
  return (words[name] ?? name).replace(/\{(\d)\}/g, (_, index) => values[index].toLocaleString("en"));
}

export function translate() {
  document.documentElement.lang = inChinese ? "zh-Hans" : "en";
  for (const each of elements("[data-text]")) each.textContent = say(each.dataset.text ?? "");
  for (const each of elements("[data-title]")) each.title = say(each.dataset.title ?? "");
  announce("language");
}

export function switchLanguage() {
  inChinese = !inChinese;
  remember("language", inChinese ? "zh" : "en");
  translate();
}
