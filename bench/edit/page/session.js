// The open scan as the server last described it, and the queue of changes on their way there.
// The server holds the only copy of the work, so any number of tabs show the same.

import { alert, closeAlert } from "./alerts.js";
import { Refusal, get, post } from "./api.js";
import { announce } from "./events.js";

const BUSY_MS = 70;
const IDLE_MS = 1000;
const WORTH_RETRYING = ["offline", "disk-full", "cannot-write"];

export const session = {
  index: 0,
  /** @type {ScanFacts | null} */
  scan: null,
  /** @type {ScanState | null} */
  state: null,
  /** @type {Map<string, number[]>} by "row,column", the revisions at which a block and its samples last changed */
  blocks: new Map(),
  unsent: 0,
  opening: false,
  /** Whether a change cannot be saved. No more are taken then, so that none is made in vain. */
  stuck: false,
  offline: false,
};

/** @type {Record<"quick" | "slow", Promise<unknown>>} A stroke is saved without waiting for a search or an export. */
const queues = { quick: Promise.resolve(), slow: Promise.resolve() };
let timer = 0;
let reported = "";

/** @param {string} path */
export function ofScan(path) {
  return `scans/${session.index}/${path}`;
}

export function canEdit() {
  return session.scan !== null && !session.stuck && !session.offline && !session.opening;
}

/**
 * @template Result
 * @param {() => Promise<Result>} job
 */
function inTurn(job, slow = false) {
  session.unsent += 1;
  announce("state");
  pollSoon();
  const result = Promise.all([queues.quick, slow && queues.slow]).then(job).finally(() => {
    session.unsent -= 1;
    announce("state");
  });
  queues[slow ? "slow" : "quick"] = result.catch(() => {});
  return result;
}

/** @param {number} index */
export function openScan(index) {
  const earlier = queues.slow;
  session.opening = true;
  return inTurn(async () => {
    await earlier;
    try {
      await load(index);
    } catch (error) {
      // Stay with the scan that is shown, which the server may have closed for the other.
      if (session.scan) await load(session.index).catch(() => {});
      else session.index = index;
      alert(Refusal.of(error));
    } finally {
      session.opening = false;
    }
  });
}

/** @param {number} index */
async function load(index) {
  /** @type {ScanFacts} */
  const scan = await post(`scans/${index}/open`);
  Object.assign(session, { index, scan, state: null, blocks: new Map() });
  history.replaceState(null, "", `#${index + 1}`);
  for (const code of [undefined, "closed", "changed"]) closeAlert(code);
  if (scan.notice) alert({ code: scan.notice, detail: "" });
  await poll();
  announce("scan");
}

/**
 * Ask for a change, after all earlier ones. The answer is null if it was refused, and the user has been told.
 * @param {string} path
 * @param {object | (() => object)} body a function is called when its turn comes, for the latest values
 */
export function send(path, body = {}, slow = false) {
  if (!canEdit()) return Promise.resolve(null);
  closeAlert();
  const index = session.index;
  return inTurn(async () => {
    const fields = typeof body === "function" ? body() : body;
    for (;;) {
      try {
        const answer = await post(`scans/${index}/${path}`, fields);
        await poll();
        if (answer?.nothing) alert({ code: "nothing-found", detail: "" });
        return answer;
      } catch (error) {
        if (!(await shouldRetry(Refusal.of(error), path))) return null;
      }
    }
  }, slow);
}

/**
 * @param {Refusal} refusal
 * @param {string} path only a step holds work that would be lost
 */
async function shouldRetry(refusal, path) {
  if (path !== "step" || !WORTH_RETRYING.includes(refusal.code)) {
    if (refusal.code !== "cancelled") alert(refusal);
    return false;
  }
  session.stuck = true;
  announce("state");
  const again = await new Promise((answer) =>
    alert(refusal, { label: "try-again", run: () => answer(true) }, { label: "give-up", run: () => answer(false) }),
  );
  session.stuck = false;
  return again;
}

/** @param {"cancel" | "resume"} what is not to wait in the queue */
export async function interrupt(what) {
  reported = "";
  await post(ofScan(what)).catch((error) => alert(Refusal.of(error)));
  await poll();
}

function pollSoon() {
  const { state } = session;
  const busy = (session.unsent && !session.stuck) || state?.task || (state?.waiting && !state.paused);
  clearTimeout(timer);
  timer = setTimeout(session.opening ? pollSoon : poll, busy && !session.offline ? BUSY_MS : IDLE_MS);
}

async function poll() {
  const scan = session.scan;
  try {
    if (!scan) return;
    /** @type {ScanState} */
    const state = await get(ofScan(`state?since=${session.state?.revision ?? 0}`));
    if (scan !== session.scan || state.revision < (session.state?.revision ?? 0)) return;
    if (session.offline) closeAlert("offline");
    session.offline = false;
    if (state.opening === scan.opening) take(state);
    else if (!session.unsent) openScan(session.index);
  } catch (error) {
    if (scan !== session.scan || session.opening) return;
    const refusal = Refusal.of(error);
    session.offline = refusal.code === "offline";
    report(refusal, refusal.code === "closed" ? reopen : undefined);
  } finally {
    announce("state");
    pollSoon();
  }
}

const reopen = { label: "reopen", run: () => void openScan(session.index) };

/** @param {ScanState} state */
function take(state) {
  for (const [row, column, ...revisions] of state.blocks) session.blocks.set(`${row},${column}`, revisions);
  session.state = state;
  if (state.changed) report({ code: "changed", detail: "" }, reopen);
  else if (state.failure) report(state.failure);
  else reported = "";
}

/**
 * Once for as long as it lasts.
 * @param {Problem} problem
 * @param {import("./alerts.js").Choice} [action]
 */
function report(problem, action) {
  if (reported !== problem.code + problem.detail) alert(problem, action);
  reported = problem.code + problem.detail;
}

addEventListener("beforeunload", (event) => session.unsent && !session.opening && event.preventDefault());
