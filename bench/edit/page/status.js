// The header's facts, and the line that says whether all is saved and what is going on.

import { element, typed } from "./dom.js";
import { on } from "./events.js";
import { say } from "./language.js";
import { offer } from "./offer.js";
import { session } from "./session.js";
import { view } from "./viewport.js";

function showScan() {
  const { scan, index } = session;
  element("folder").hidden = offer.scans.length < 2;
  element("position").textContent = `${index + 1} / ${offer.scans.length}`;
  if (!scan) return;
  const facts = [say("extent", scan.width, scan.height), say("bits", scan.bits), say(scan.profile ? "profile" : "no-profile")];
  document.title = `${scan.name} – inkmend`;
  element("name").textContent = element("name").title = scan.name;
  element("facts").textContent = facts.join(" · ");
}

function condition() {
  const { state } = session;
  if (session.stuck) return "unsaved";
  if (session.offline) return "offline";
  if (session.opening) return "opening";
  if (state?.task) return state.task.name;
  if (session.unsent) return "saving";
  if (state?.waiting) return state.paused ? "paused" : "repairing";
  return state?.status === "done" ? "done" : "saved";
}

function showState() {
  const [{ state }, now, progress] = [session, condition(), typed("progress", HTMLProgressElement)];
  const task = session.offline ? null : state?.task;
  if (element("saved").textContent !== say(`now-${now}`)) element("saved").textContent = say(`now-${now}`);
  element("saved").dataset.state = now;
  progress.hidden = !task && !session.opening;
  if (task?.share) progress.value = task.share;
  else progress.removeAttribute("value");
  element("cancel").hidden = !task;
  element("resume").hidden = now !== "paused";
  typed("undo", HTMLButtonElement).disabled = !state?.undo;
  typed("redo", HTMLButtonElement).disabled = !state?.redo;
  if (!session.scan) showScan();
}

on(["scan", "language"], showScan);
on(["state", "language"], showState);
on(["view"], () => (element("zoom").textContent = `${(100 * view.scale).toFixed(view.scale < 0.1 ? 1 : 0)}%`));
