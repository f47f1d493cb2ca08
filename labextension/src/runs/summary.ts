// The words above the dashboard: the best run, the runs in trouble, and what a snapshot holds.

import type { Goal } from './choices';
import { ISnapshot, own, Row } from './data';
import { counted, h, shortNumber } from '../shared/dom';
import { isInTrouble, sorted } from './rows';
import { statusBadge } from './table';

const MOST_NAMED = 6;

export function bestLine(rows: Row[], tag: string, goal: Goal): HTMLElement {
  const placeOf = (row: Row) => own(row.places, tag)?.[goal];
  const ranked = rows.filter(row => placeOf(row) !== undefined);
  const [best, ...others] = sorted(ranked, placeOf, false);
  const figures = best && own(best.scalars, tag);
  if (!figures) {
    return h('p', {}, `No run here has a finite ${tag}.`);
  }
  const [value, step] = [figures[goal]!, figures[`${goal}_step`]!].map(shortNumber);
  const ties = others.filter(row => own(row.scalars, tag)?.[goal] === figures[goal]);
  const lacking = rows.filter(row => !own(row.scalars, tag)).length;
  return h(
    'p',
    { className: 'best' },
    'Best: ',
    h('strong', {}, best.name),
    ...(isInTrouble(best) ? [' ', statusBadge(best)] : []),
    `, with the ${goal === 'min' ? 'lowest' : 'highest'} ${tag}: ${value} at step ${step}.`,
    ties.length > 0 && ` It ties with ${counted(ties.length, 'other')}.`,
    lacking > 0 && ` This leaves out ${counted(lacking, 'run')} with no such tag.`
  );
}

export function troubleLine(rows: Row[]): HTMLElement {
  const bad = rows.filter(isInTrouble);
  const named = bad
    .slice(0, MOST_NAMED)
    .map(row =>
      h('span', { title: row.reason }, h('strong', {}, row.name), ' ', statusBadge(row), ' ')
    );
  const rest = bad.length - named.length;
  return h(
    'p',
    { className: 'trouble' },
    bad.length ? 'In trouble: ' : 'No run is non-finite, or has ended well short of most others.',
    ...named,
    rest > 0 && `and ${rest} more. Sort by status to see them.`
  );
}

export function contentsOf({ table, columns, left_out, warnings }: ISnapshot): string {
  return [
    `A snapshot of ${counted(table.runs.length, 'run')} and ${counted(table.tags.length, 'scalar tag')}, with the hyperparameters that differ, as they stood on ${new Date(table.now * 1000).toUTCString()}.`,
    left_out > 0 && `A filter left out ${counted(left_out, 'other run')}.`,
    `The table is exact. Each curve is thinned to at most ${columns} columns, which keep its lowest and highest values.`,
    'Paths are cut to their last name, and host names and tokens are hidden where they were recognized.',
    warnings > 0 &&
      `Reading the logs gave ${counted(warnings, 'warning')}, so points may be missing.`
  ]
    .filter(Boolean)
    .join(' ');
}
