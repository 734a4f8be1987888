// Requests to the server. Addresses are relative, so each carries the secret in the page's own.

export class Refusal extends Error {
  /** @param {Problem} problem */
  constructor({ code, detail }) {
    super(code);
    this.code = code;
    this.detail = detail;
  }

  /** @param {unknown} error */
  static of(error) {
    return error instanceof Refusal ? error : new Refusal({ code: "unexpected", detail: String(error) });
  }
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => null);
  // A server that was started again has a new secret, and refuses this page.
  if (!response || response.status === 403) throw new Refusal({ code: "offline", detail: "" });
  if (response.ok) return response;
  throw new Refusal(await response.json().catch(() => ({ code: "unexpected", detail: response.statusText })));
}

/** @param {string} path */
export async function get(path) {
  return (await request(path)).json();
}

/**
 * @param {string} path
 * @param {object} body
 */
export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}
