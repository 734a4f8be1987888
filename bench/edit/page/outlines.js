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
  const [rows, columns] = [new Uint8Array(side), new Uint8Array(side)]; // the flags that each holds
  for (let index = 0; index < flags.length; index++) {
    if (!flags[index]) continue;
    rows[Math.floor(index / side)] |= flags[index];
    columns[index % side] |= flags[index];
  }
  for (const [flag, bits] of BITS.filter(([, bits]) => rows.some((row) => row & bits))) {
    const [area, edge] = [new Path2D(), new Path2D()];
    /** @type {(x: number, y: number) => boolean} */
    const marked = (x, y) => (flags[y * side + x] & bits) !== 0;
    for (let y = 0; y < side; y++) {
      if (rows[y] & bits) runs(side, (x) => marked(x, y), (start, end) => area.rect(start, y, end - start, 1));
    }
    // No edge lies on the tile's own border, where a mark goes on in the next tile.
    for (let line = 1; line < side; line++) {
      if ((rows[line] | rows[line - 1]) & bits) {
        runs(side, (x) => marked(x, line) !== marked(x, line - 1), (start, end) => {
          edge.moveTo(start, line);
          edge.lineTo(end, line);
        });
      }
      if ((columns[line] | columns[line - 1]) & bits) {
        runs(side, (y) => marked(line, y) !== marked(line - 1, y), (start, end) => {
          edge.moveTo(line, start);
          edge.lineTo(line, end);
        });
      }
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
