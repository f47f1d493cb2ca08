// Which runs are best, and which rows the table shows in what order.

import type { End } from './choices';
import { own, Row } from './data';

const LOW_WORDS =
  /loss|^(err|errors?|r?mse|mae|mape|nll|perplexity|ppl|bp[bcd]|wer|cer|[fk]id|cost|regret|lpips)$/;
const HIGH_WORDS =
  /accuracy|^(acc|rew|rewards?|returns?|score|f|au(ro)?c|m?iou|m?ap|dice|bleu|rouge|precision|recall|psnr|ssim|success)$/;

export type Cell = number | string | boolean | null | undefined;

/**
 * By the tag's words. If they say nothing, or both as in `loss/dice` and `Loss/accuracy`, by where
 * most runs' curves head; failing that, by the last telling word.
 */
export function guessedEnd(tag: string, rows: Row[]): End {
  const ends = tag
    .replace(/([a-z])([A-Z][a-z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z]+/)
    .flatMap((word): End[] =>
      LOW_WORDS.test(word) ? ['min'] : HIGH_WORDS.test(word) ? ['max'] : []
    );
  if (new Set(ends).size === 1) {
    return ends[0]!;
  }
  const rises = rows.map(row => {
    const means = own(row.sparks, tag)?.mean.filter(mean => mean !== null) ?? [];
    return Math.sign((means.at(-1) ?? 0) - (means[0] ?? 0));
  });
  const heading = rises.reduce((sum, rise) => sum + rise, 0);
  return heading === 0 ? (ends.at(-1) ?? 'max') : heading < 0 ? 'min' : 'max';
}

const names = new Intl.Collator('en', { numeric: true });

/** Numbers come before text, and what is missing comes last, whichever way the rest go. */
export function sorted(rows: Row[], cellOf: (row: Row) => Cell, isReversed: boolean): Row[] {
  const kindOf = (cell: Cell) => (typeof cell === 'number' ? 0 : (cell ?? null) === null ? 2 : 1);
  const entries = rows.map(row => ({ row, cell: cellOf(row) }));
  entries.sort(({ cell: a, row: first }, { cell: b, row: second }) => {
    const order = kindOf(a) ? names.compare(String(a), String(b)) : Number(a) - Number(b);
    return (
      kindOf(a) - kindOf(b) ||
      (isReversed ? -order : order) ||
      names.compare(first.name, second.name)
    );
  });
  return entries.map(entry => entry.row);
}

/** All the rows that share the best value. */
export function bestRows(rows: Row[], tag: string, end: End): Row[] {
  const bestOf = (row: Row) => own(row.scalars, tag)?.[end] ?? null;
  const ranked = sorted(
    rows.filter(row => bestOf(row) !== null),
    bestOf,
    end === 'max'
  );
  return ranked.filter(row => bestOf(row) === bestOf(ranked[0]!));
}

export const isInTrouble = (row: Row): boolean =>
  row.status === 'non-finite' || row.status === 'ended early';

const plain = (text: string) => text.normalize('NFC').toLowerCase();

/** Each word must be in a row's name or status, or be one of its `name=value` or a part of one. */
export function matching(rows: Row[], filter: string): Row[] {
  const words = plain(filter)
    .replace(/\s*=\s*/g, '=')
    .split(/\s+/)
    .filter(Boolean);
  const fits = (row: Row, word: string) => {
    const pairs = Object.entries(row.hparams).map(([name, value]) => plain(`${name}=${value}`));
    // Or seed=1 would take in seed=10.
    const [, name = '', value] = /^(.+)=(.+)$/.exec(word) ?? [];
    const [, known] = Object.entries(row.hparams).find(([key]) => plain(key) === name) ?? [];
    if (value !== undefined && known !== undefined) {
      return typeof known === 'number' ? known === Number(value) : plain(String(known)) === value;
    }
    const texts = [plain(row.name), row.status, ...pairs];
    // Nor may it where only the run's name has the pair.
    const goesOn = (rest: string) => /=.*\d$/.test(word) && /^(\.?\d|e-?\d)/.test(rest);
    return texts.some(text =>
      text
        .split(word)
        .slice(1)
        .some(rest => !goesOn(rest))
    );
  };
  return rows.filter(row => words.every(word => fits(row, word)));
}
