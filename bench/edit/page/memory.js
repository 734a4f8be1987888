// The few preferences that the browser keeps. It may refuse to, which does no harm.

/** @param {string} name */
export function recall(name) {
  try {
    return localStorage.getItem(`inkmend-${name}`);
  } catch {
    return null;
  }
}

/**
 * @param {string} name
 * @param {string} value
 */
export function remember(name, value) {
  try {
    localStorage.setItem(`inkmend-${name}`, value);
  } catch {
    // It is asked for again next time.
  }
}
