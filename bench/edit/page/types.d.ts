// What the server sends and takes. Only the type checker reads this file.

type Point = [x: number, y: number];
type Dab = [x: number, y: number, radius: number];
type Rectangle = [x: number, y: number, width: number, height: number];
type Layer = "loss" | "stain";
type Status = "new" | "begun" | "done";
type Flag = Layer | "waiting" | "proposed";

/** One of the actions of actions.py. A step replaces the one before it if both have the same id. */
type Step = { action: string; id?: string; [field: string]: unknown };

interface Problem { code: string; detail: string }

interface Offer {
  scans: { name: string; status: Status }[];
  methods: { name: string; description: string }[];
  classes: { name: string; colour: string }[];
  alternatives: number;
}

interface ScanFacts {
  name: string;
  width: number;
  height: number;
  bits: number;
  profile: boolean;
  opening: number;
  notice: string | null;
}

interface ScanState {
  opening: number;
  revision: number;
  blocks: [row: number, column: number, revision: number, repainted: number][];
  head: string | null;
  undo: boolean;
  redo: boolean;
  waiting: boolean;
  paused: boolean;
  changed: boolean;
  status: Status;
  task: { name: string; share: number | null } | null;
  failure: Problem | null;
}

/** One connected loss, stain or proposal. */
interface Part {
  layer: Layer;
  at: Point;
  box: Rectangle;
  recipe?: { method: string; alternative: number; copied_from: Point | null; even_joins: boolean; joins: unknown[] };
}

interface Exported { folder: string; files: Record<string, string>; writing: number; remarks: string[] }

/** A stroke that the page draws itself until the server's tiles show it. */
interface Trace { dabs: Dab[]; closed: boolean; colour: string; revision?: number }
