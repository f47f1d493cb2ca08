// Words for what a board did with its points.
// The twin of labextension/src/points/facts.ts; the same tests run on both.

import { formatNumber, hasRange } from './view.js';

const counted = (count, one, many) => `${formatNumber(count)} ${count === 1 ? one : many}`;

/** Each fact is a short `text`, and a `detail` that explains it. */
export function factsOf(board, view) {
  const limit = formatNumber(board.thinned_above);
  const replaced =
    'A job resumed from a checkpoint and logged these steps anew. ' +
    '"Show superseded" adds the old values as runs named "NAME (superseded)".';
  return [
    board.attempts && {
      text: counted(board.attempts, 'earlier attempt', 'earlier attempts'),
      detail:
        'Training started over in the same folder. The newest has the name of the folder, ' +
        'and earlier ones are runs named "NAME (attempt N)".'
    },
    board.writers && {
      text: counted(board.writers, 'other writer', 'other writers'),
      detail:
        'Several processes logged the same tags in one folder at once. One has the name of the ' +
        'folder, and the others are runs named "NAME (writer N)".'
    },
    board.superseded && {
      text: `${counted(board.superseded, 'point', 'points')} replaced by resumed jobs`,
      detail: replaced
    },
    board.superseded_others && {
      text: `${counted(board.superseded_others, 'non-scalar value', 'non-scalar values')} replaced`,
      detail: replaced
    },
    board.thinned_above && {
      text: hasRange(view)
        ? `Curves are thinned only above ${limit} points in this range`
        : `Curves over ${limit} points are thinned`,
      detail: 'Spikes and dips are kept. Choose fewer steps to see every point, or export them.'
    }
  ].filter(Boolean);
}

export const exportLabel = view => (hasRange(view) ? 'Export range' : 'Export');

export function exportCaption(view) {
  const [from, to] = [formatNumber(view.from), formatNumber(view.to)];
  const steps = hasRange(view)
    ? `from ${from ? `step ${from}` : 'the first step'} to ${to ? `step ${to}` : 'the last step'}`
    : 'at all steps';
  return view.superseded
    ? `Download every scalar point ${steps} as CSV, superseded ones too`
    : `Download every scalar point ${steps} as CSV`;
}
