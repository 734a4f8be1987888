// How the modules learn of each other's changes.

/** @typedef {"scan" | "state" | "view" | "tiles" | "tool" | "settings" | "selection" | "hand" | "language"} Topic */

const target = new EventTarget();

/**
 * @param {Topic[]} topics
 * @param {() => void} listener
 */
export function on(topics, listener) {
  for (const topic of topics) target.addEventListener(topic, listener);
}

/** @param {Topic} topic */
export function announce(topic) {
  target.dispatchEvent(new Event(topic));
}
