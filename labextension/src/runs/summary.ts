// The words above the dashboard: the best run, the runs in trouble, and what a snapshot holds.

import type { Goal } from './choices';
import { ISnapshot, ITable, own, Row } from './data';
import { counted, h, shortNumber } from '../shared/dom';
import { isInTrouble, sorted } from './rows';
import { fateBadge, scoreLabel } from './table';

const MOST_NAMED = 6;

export function bestLine(table: ITable, rows: Row[], goal: Goal): HTMLElement {
  if (table.is_unranked) {
    return h(
      'p',
      {},
      'No run has logged a result that we know, so none is the best. Choose a tag, or say which way is best.'
    );
  }
  const tag = table.chosen[0] ?? '';
  const rankOf = (row: Row) => own(row.ranks, tag)?.[goal];
  const [best, ...others] = sorted(rows.filter(rankOf), row => rankOf(row)?.place, false);
  if (!best) {
    return h('p', {}, `No run here has a result for ${tag}.`);
  }
  const { score } = rankOf(best)!;
  const step = own(best.scalars, tag)?.[`${goal}_step`] ?? null;
  const isAtOneStep = own(table.criteria, tag)?.by === 'best' && step !== null;
  const isBetter = (other: number) => (goal === 'min' ? other < score : other > score);
  const ties = others.filter(row => rankOf(row)!.score === score).length;
  const passedOver = others.filter(row => isBetter(rankOf(row)!.score)).length;
  const lacking = rows.filter(row => !own(row.scalars, tag)).length;
  return h(
    'p',
    { className: 'best' },
    'Best: ',
    h('strong', {}, best.name),
    ...(isInTrouble(best) ? [' ', fateBadge(best)] : []),
    `, with the ${scoreLabel(table, tag, goal)}: ${shortNumber(score)}`,
    isAtOneStep ? ` at step ${shortNumber(step)}.` : '.',
    ties > 0 && ` It ties with ${counted(ties, 'other')}.`,
    passedOver > 0 &&
      ` This passes over ${counted(passedOver, 'run')} that scored better, but diverged or failed.`,
    lacking > 0 && ` This leaves out ${counted(lacking, 'run')} with no such tag.`
  );
}

export function troubleLine(rows: Row[]): HTMLElement {
  const bad = rows.filter(isInTrouble);
  const named = bad
    .slice(0, MOST_NAMED)
    .map(row =>
      h('span', { title: row.reason }, h('strong', {}, row.name), ' ', fateBadge(row), ' ')
    );
  const rest = bad.length - named.length;
  return h(
    'p',
    { className: 'trouble' },
    bad.length > 0 && 'In trouble: ',
    ...named,
    rest > 0 && `and ${rest} more. Sort by fate to see them.`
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
