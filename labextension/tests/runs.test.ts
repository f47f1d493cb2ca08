import { expect, test } from 'vitest';

import { choicesIn, DEFAULT_CHOICES, hashWith, tickTest, withTicked } from '../src/runs/choices';
import { Figures, Row } from '../src/runs/data';
import { shortNumber } from '../src/runs/dom';
import { bestRows, guessedEnd, matching, sorted } from '../src/runs/ranking';
import { combined, seedGroups } from '../src/runs/seeds';

function row(name: string, more: Partial<Row> = {}): Row {
  const facts = { status: 'quiet', reason: '', step: 0, last_write: 0 } as const;
  return { name, ...facts, hparams: {}, scalars: {}, sparks: {}, ...more };
}

const namesOf = (rows: Row[]) => rows.map(({ name }) => name);

test.each([
  ['val/loss', 'min'],
  ['Loss/accuracy', 'max'],
  ['reward_loss', 'min'],
  ['eval/mIoU', 'max'],
  ['val_f1', 'max'],
  ['rollout/ep_rew_mean', 'max'],
  ['valPerplexity', 'min']
])('the best %s is its %s', (tag, end) => {
  expect(guessedEnd(tag, [])).toBe(end);
});

test('a tag that says nothing goes by where its curves head', () => {
  const heading = (...mean: number[]) => row('a', { sparks: { q: { step: [0, 1], mean } } });
  expect(guessedEnd('q', [heading(2, 1), heading(3, 1), heading(1, 2)])).toBe('min');
  expect(guessedEnd('q', [heading(1, 2)])).toBe('max');
});

test('what is missing or not finite sorts last, both ways', () => {
  const cells = { a: 'NaN', b: 10, c: null, d: 9, e: -1 };
  const rows = Object.keys(cells).map(name => row(name));
  const cellOf = ({ name }: Row) => cells[name as keyof typeof cells];
  expect(namesOf(sorted(rows, cellOf, false)).join('')).toBe('edbac');
  expect(namesOf(sorted(rows, cellOf, true)).join('')).toBe('bdeac');
});

test('the best are all that tie, and never one without a value', () => {
  const scored = (name: string, min: number | null) =>
    row(name, { scalars: { loss: { min, max: min } as Figures } });
  const rows = [scored('a', null), scored('b', 0), row('c'), scored('d', 0), scored('e', 1)];
  expect(namesOf(bestRows(rows, 'loss', 'min'))).toEqual(['b', 'd']);
  expect(namesOf(bestRows(rows, 'loss', 'max'))).toEqual(['e']);
  expect(bestRows(rows, 'constructor', 'min')).toEqual([]);
});

test.each([
  ['seed=1', ['Café']],
  ['lr=1e-3', ['b']],
  ['CAFE\u0301 ', ['Café']],
  ['ended early', ['b']],
  ['', ['Café', 'b']]
])('the filter "%s" lets through %j', (filter, names) => {
  const rows = [
    row('Café', { hparams: { seed: 1, lr: 0.1 } }),
    row('b', { hparams: { seed: 10, lr: 0.001 }, status: 'ended early' })
  ];
  expect(namesOf(matching(rows, filter))).toEqual(names);
});

test('only runs that are known to differ by nothing but their seed are grouped', () => {
  const sizes = (...rows: Row[]) => seedGroups(rows).map(group => group.rows.length);
  const version = (n: number, seed: number, lr = 1) =>
    row(`version_${n}`, { hparams: { seed, lr } });
  expect(sizes(version(0, 1), version(1, 2), version(2, 1, 2))).toEqual([2, 1]);
  expect(sizes(version(0, 1), version(1, 1), version(2, 2))).toEqual([1, 1, 1]);
  expect(sizes(row('ppo_seed1'), row('ppo_seed2'), row('sac_seed1'))).toEqual([2, 1]);
  expect(sizes(row('run_1'), row('run_2'))).toEqual([1, 1]);
});

test('a group has the mean and deviation of the runs that reach each step, and their spikes', () => {
  const group = combined([
    { step: [0, 10], mean: [1, 3], low: [1, 3], high: [50, 3] },
    { step: [0, 5, 10, 20], mean: [3, 4, 5, 7] }
  ]);
  expect(group).toMatchObject({
    step: [0, 5, 10, 20],
    mean: [2, 3, 4, 7],
    deviation: [Math.SQRT2, Math.SQRT2, Math.SQRT2, null],
    count: [2, 2, 2, 1],
    high: [50, 4, 5, 7]
  });
});

test("choices go into the address beside TensorBoard's own, and come back", () => {
  const ticks = withTicked(['a&b #1'], ['a&b #1', 'b', 'c']);
  const choices = { ...DEFAULT_CHOICES, ...ticks, filter: 'lr=100%' };
  const hash = hashWith('#hpc_runs&tagFilter=x', choices);
  expect(choicesIn(hash)).toEqual(choices);
  expect(['a&b #1', 'b'].map(tickTest(choicesIn(hash)))).toEqual([true, false]);
  expect(hashWith(hash, DEFAULT_CHOICES)).toBe('#hpc_runs&tagFilter=x');
  for (const damaged of ['%7B', 'null', '{"tags":"x","best":null,"from":"1","filter":2}']) {
    expect(choicesIn(`#runsView=${damaged}`)).toEqual(DEFAULT_CHOICES);
  }
});

test('numbers have six digits, and steps all of theirs', () => {
  const texts = [0.123456789, 1234567, 1.5e-7, 1e30].map(shortNumber);
  expect(texts).toEqual(['0.123457', '1,234,567', '1.5e-7', '1e+30']);
});
