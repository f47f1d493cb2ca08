// What the tree of logs does with its rows: filtering and expanding.

import type { Logdir } from '../api';
import { matchesFilter } from './matching';

/** Whether logs lie in the folder itself. They open only together with all of its rows. */
export function hasOwnLogs(row: Logdir): boolean {
  return row.runs > row.members.reduce((sum, member) => sum + member.runs, 0);
}

/** A row that the filter lets through. */
export interface IFilteredRow extends Logdir {
  /** Whether the row is shown only because rows below it match. */
  matchesBelow?: boolean;
  /** What `hasOwnLogs` said before the filter took members away. */
  ownLogs?: boolean;
}

/** The rows that match the filter, and the rows that lead to them. */
export function filtered(rows: Logdir[], filter: string): IFilteredRow[] {
  const keep = (among: Logdir[], above?: string): IFilteredRow[] =>
    among.flatMap(row => {
      // A top row shows its path, and the others show their names below it.
      const trail = above === undefined ? row.path : `${above}/${row.name}`;
      if (matchesFilter(filter, row.name, trail)) {
        return [row];
      }
      const members = keep(row.members, trail);
      const ownLogs = hasOwnLogs(row);
      return members.length ? [{ ...row, members, matchesBelow: true, ownLogs }] : [];
    });
  return keep(rows);
}

/** The paths of the rows that match, without those that only lead to them. */
export function matchesIn(rows: IFilteredRow[]): string[] {
  return rows.flatMap(row => (row.matchesBelow ? matchesIn(row.members) : [row.path]));
}

/** Rows start expanded if they lead to the newest experiment or a live one. Runs stay folded. */
export function startsExpanded(row: Logdir, isNewest: boolean): boolean {
  return (isNewest || row.live) && row.members.some(member => member.trainings > 1);
}
