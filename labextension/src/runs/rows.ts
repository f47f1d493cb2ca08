// Which rows the table shows, and in what order.

import type { Row } from './data';

export type Cell = number | string | boolean | null | undefined;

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

export const isInTrouble = (row: Row): boolean =>
  ['diverged', 'failed', 'stalled'].includes(row.fate);

const plain = (text: string) => text.normalize('NFC').toLowerCase();

/** Links may name a hyperparameter with slashes, as it was logged. */
export const dotted = (key: string): string => key.replace(/\//g, '.');

/** Each word must be in a row's name or fate, or be one of its `name=value` or a part of one. */
export function matching(rows: Row[], filter: string): Row[] {
  const words = plain(filter)
    .replace(/\s*=\s*/g, '=')
    .split(/\s+/)
    .filter(Boolean);
  const fits = (row: Row, word: string) => {
    const pairs = Object.entries(row.hparams).map(([name, value]) => plain(`${name}=${value}`));
    // Or seed=1 would take in seed=10.
    const [, name = '', value] = /^(.+)=(.+)$/.exec(word) ?? [];
    const [, known] =
      Object.entries(row.hparams).find(([key]) => plain(key) === dotted(name)) ?? [];
    if (value !== undefined && known !== undefined) {
      return typeof known === 'number' ? known === Number(value) : plain(String(known)) === value;
    }
    const texts = [plain(row.name), row.fate, row.status, ...pairs];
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
