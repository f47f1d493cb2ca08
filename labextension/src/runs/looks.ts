// How lines are told apart: by colour, and without it by marker and dashes.

import {
  symbol,
  symbolCircle,
  symbolCross,
  symbolDiamond,
  symbolSquare,
  symbolStar,
  symbolTriangle,
  symbolWye
} from 'd3-shape';

/** The worker sends no more lines than this. */
export const MOST_LINES = 20;

// They stand out on light and on dark.
const COLORS = [
  '#1f83d6',
  '#f57c00',
  '#2ca25f',
  '#e5484d',
  '#9c6ade',
  '#00acc1',
  '#d6409f',
  '#b59a00',
  '#a1705a',
  '#78909c'
];
const MARKERS = [
  symbolCircle,
  symbolSquare,
  symbolTriangle,
  symbolDiamond,
  symbolCross,
  symbolStar,
  symbolWye
];
const MARKER_AREA = 36;
const DASHES = ['none', '7 3', '2 3'];

export interface ILineLook {
  slot: number;
  color: string;
  /** An SVG path around the origin. */
  marker: string;
  dashes: string;
}

function lookIn(slot: number): ILineLook {
  return {
    slot,
    color: COLORS[slot % COLORS.length]!,
    marker: symbol(MARKERS[slot % MARKERS.length], MARKER_AREA)() ?? '',
    dashes: DASHES[Math.floor(slot / MARKERS.length) % DASHES.length]!
  };
}

/** Gives each line a look of its own. A line keeps it, also when it comes back after a while. */
export class Looks {
  /** The looks of these lines, by key. */
  of(keys: string[]): Map<string, ILineLook> {
    const shown = new Set(keys);
    for (const key of keys.filter(key => !this._owners.includes(key))) {
      const hasUnused = this._owners.length < MOST_LINES;
      const slot = hasUnused ? this._owners.length : this._owners.findIndex(k => !shown.has(k));
      this._owners[slot] = key;
    }
    return new Map(keys.map(key => [key, lookIn(this._owners.indexOf(key))]));
  }

  /** By slot, the key of the line that had it last. */
  private _owners: string[] = [];
}
