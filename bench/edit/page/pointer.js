// Mouse, pen, fingers and wheel on the picture. Fingers only move it, so that a hand can rest beside a pen.

import { element } from "./dom.js";
import { announce, on } from "./events.js";
import { hand } from "./hand.js";
import { canEdit, session } from "./session.js";
import { settings } from "./settings.js";
import { beginStroke, click } from "./tools.js";
import { onScan, onStage, pan, view, zoom } from "./viewport.js";

const DRAG = 4; // pixels that a click may slip
const MOST_DABS = 20_000;
const surface = element("hand");

/** @type {{ pointer: number, trace: Trace, finish: () => void } | null} */
let stroke = null;
/** @type {Dab | undefined} from which a click with Shift draws a straight line */
let lastDab;
/** @type {Map<number, { at: Point, moved: number, press: PointerEvent | null }>} those that drag the picture */
const drags = new Map();

/** @param {PointerEvent} event */
function extend(event) {
  if (!stroke) return;
  const { dabs } = stroke.trace;
  const [x, y] = onScan(onStage(event));
  const pressure = event.pointerType === "pen" ? Math.min(0.25 + 1.25 * event.pressure, 1) : 1;
  const last = dabs.at(-1);
  if (dabs.length >= MOST_DABS || (last && Math.hypot(x - last[0], y - last[1]) * view.scale < 2)) return;
  const dab = [x, y, (settings.size / 2) * pressure].map((value) => Math.round(value * 100) / 100);
  dabs.push(/** @type {Dab} */ (dab));
}

/** Whether there was a stroke to abandon. */
export function abandonStroke() {
  const had = stroke !== null && hand.traces.delete(stroke.trace);
  stroke = null;
  announce("hand");
  return had;
}

surface.addEventListener("pointerdown", (event) => {
  if (stroke) return;
  surface.setPointerCapture(event.pointerId);
  const onlyMoves = settings.panning || event.button === 1 || !canEdit();
  const begun = onlyMoves || event.pointerType === "touch" ? null : beginStroke(event);
  if (begun) {
    drags.clear();
    stroke = { pointer: event.pointerId, ...begun };
    hand.traces.add(begun.trace);
    if (event.shiftKey && lastDab && !begun.trace.closed) begun.trace.dabs.push([lastDab[0], lastDab[1], settings.size / 2]);
    extend(event);
    announce("hand");
  } else {
    drags.set(event.pointerId, { at: onStage(event), moved: 0, press: onlyMoves ? null : event });
  }
});

surface.addEventListener("pointermove", (event) => {
  const [at, drag] = [onStage(event), drags.get(event.pointerId)];
  if (stroke?.pointer === event.pointerId) {
    const between = event.getCoalescedEvents?.() ?? [];
    for (const each of between.length ? between : [event]) extend(each);
  } else if (drag) {
    const [across, down] = [at[0] - drag.at[0], at[1] - drag.at[1]];
    const other = [...drags.values()].find((each) => each !== drag);
    /** @type {(point: Point) => number} */
    const span = ([x, y]) => (other ? Math.hypot(x - other.at[0], y - other.at[1]) + 1 : 1);
    drag.moved = Math.max(drag.moved, other ? Infinity : Math.hypot(across, down));
    if (drag.moved <= DRAG * devicePixelRatio) return;
    pan(across / drags.size, down / drags.size);
    if (other) zoom(span(at) / span(drag.at), [(at[0] + other.at[0]) / 2, (at[1] + other.at[1]) / 2]);
    drag.at = at;
  }
  hand.at = event.pointerType === "touch" ? null : onScan(at);
  announce("hand");
});

/** @param {PointerEvent} event */
function release(event) {
  const drag = drags.get(event.pointerId);
  drags.delete(event.pointerId);
  if (stroke?.pointer === event.pointerId) {
    lastDab = stroke.trace.dabs.at(-1);
    stroke.finish();
    stroke = null;
  } else if (drag?.press && drag.moved <= DRAG * devicePixelRatio && event.type === "pointerup") {
    const [x, y] = onScan(drag.at);
    if (session.scan && x >= 0 && y >= 0 && x < session.scan.width && y < session.scan.height) click([x, y], drag.press);
  }
}

surface.addEventListener("pointerup", release);
surface.addEventListener("pointercancel", release);
surface.addEventListener("contextmenu", (event) => event.preventDefault());
surface.addEventListener("pointerleave", () => {
  hand.at = null;
  announce("hand");
});
surface.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 32;
    const [across, down] = [event.deltaX * unit, event.deltaY * unit];
    // A pinch on a touchpad comes as small turns of the wheel, with Ctrl.
    const speed = event.ctrlKey && Math.abs(down) < 50 ? 0.012 : 0.002;
    if (event.shiftKey || Math.abs(across) > Math.abs(down)) pan(-(across || down) * devicePixelRatio, 0);
    else zoom(Math.exp(-down * speed), onStage(event));
    hand.at = onScan(onStage(event));
  },
  { passive: false },
);
on(["scan"], () => (lastDab = undefined));
