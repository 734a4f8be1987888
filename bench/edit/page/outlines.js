// Turning a tile of marks into paths, so that an outline is one thin line at any zoom.

/** @typedef {Partial<Record<Flag, { area: Path2D, edge: Path2D }>>} Marks */

/** @type {[Flag, number][]} the bits of tiles.py */
const BITS = [["loss", 1], ["stain", 2], ["waiting", 4], ["proposed", 8 | 16]];

/**
 * @param {Uint8Array} flags a byte for each pixel
 * @param {number} side
 */
export function pathsOf(flags, side) {
  /** @type {Marks} */
  const marks = {};
  let present = 0;
  for (let index = 0; index < flags.length; index++) present |= flags[index];
  for (const [flag, bits] of BITS.filter(([, bits]) => present & bits)) {
    const [area, edge] = [new Path2D(), new Path2D()];
    /** @type {(x: number, y: number) => boolean} */
    const marked = (x, y) => (flags[y * side + x] & bits) !== 0;
    for (let line = 0; line < side; line++) {
      runs(side, (x) => marked(x, line), (start, end) => area.rect(start, line, end - start, 1));
      if (line === 0) continue; // a mark goes on in the next tile
      runs(side, (x) => marked(x, line) !== marked(x, line - 1), (start, end) => {
        edge.moveTo(start, line);
        edge.lineTo(end, line);
      });
      runs(side, (y) => marked(line, y) !== marked(line - 1, y), (start, end) => {
        edge.moveTo(line, start);
        edge.lineTo(line, end);
      });
    }
    marks[flag] = { area, edge };
  }
  return marks;
}

/**
 * @param {number} length
 * @param {(index: number) => boolean} holds
 * @param {(start: number, end: number) => void} found is called for each unbroken run
 */
function runs(length, holds, found) {
  for (let index = 0; index < length; index++) {
    const start = index;
    while (index < length && holds(index)) index++;
    if (index > start) found(start, index);
  }
}
