// What the tree of logs does with its rows: ticking, filtering and expanding.

import type { Logdir } from '../api';

export const isWithin = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);

/** A board reads all that is in a folder, so a ticked folder ticks all rows within it. */
export function tickOf(path: string, ticked: string[]): boolean | 'mixed' {
  if (ticked.some(folder => isWithin(path, folder))) {
    return true;
  }
  return ticked.some(inner => isWithin(inner, path)) && 'mixed';
}

export function withTick(ticked: string[], path: string): string[] {
  return [...ticked.filter(other => !isWithin(other, path)), path];
}

/** A ticked folder around `path` gives way to its other rows. */
export function withoutTick(ticked: string[], path: string, rows: Logdir[]): string[] {
  const others = (among: Logdir[]): string[] =>
    among.flatMap(row => {
      if (row.path === path) {
        return [];
      }
      return isWithin(path, row.path) ? others(row.members) : [row.path];
    });
  return ticked.flatMap(folder =>
    isWithin(path, folder) ? others(rows).filter(other => isWithin(other, folder)) : [folder]
  );
}

/** Whether logs lie in the folder itself. They open only together with all of its rows. */
export function hasOwnLogs(row: Logdir): boolean {
  return row.runs > row.members.reduce((sum, member) => sum + member.runs, 0);
}

const plain = (text: string) => text.normalize('NFC').toLowerCase();

/** A row that the filter lets through: for its own path, or for the sake of `matchesBelow`. */
export interface IFilteredRow extends Logdir {
  matchesBelow?: boolean;
  /** As `hasOwnLogs` said before the filter took members away. */
  ownLogs?: boolean;
}

/** The rows whose paths have every word of the filter, and the rows that lead to them. */
export function filtered(rows: Logdir[], filter: string): IFilteredRow[] {
  const words = plain(filter).split(/\s+/).filter(Boolean);
  const keep = (among: Logdir[]): IFilteredRow[] =>
    among.flatMap(row => {
      if (words.every(word => plain(row.path).includes(word))) {
        return [row];
      }
      const members = keep(row.members);
      const ownLogs = hasOwnLogs(row);
      return members.length ? [{ ...row, members, matchesBelow: true, ownLogs }] : [];
    });
  return keep(rows);
}

export function matchesIn(rows: IFilteredRow[]): string[] {
  return rows.flatMap(row => (row.matchesBelow ? matchesIn(row.members) : [row.path]));
}

/** So that the newest experiment and the live ones are in sight. Their runs stay folded. */
export function startsExpanded(row: Logdir, isNewest: boolean): boolean {
  return (isNewest || row.live) && row.members.some(member => member.trainings > 1);
}
