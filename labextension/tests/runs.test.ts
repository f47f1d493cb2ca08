import { expect, test } from 'vitest';

import { choicesIn, DEFAULT_CHOICES, hashWith, tickTest, withTicked } from '../src/runs/choices';
import { ISnapshot, Row, snapshotSource } from '../src/runs/data';
import { shortNumber } from '../src/shared/dom';
import { matching, sorted } from '../src/runs/rows';
import { combined, seedGroups } from '../src/runs/seeds';

function row(name: string, more: Partial<Row> = {}): Row {
  const facts = { status: 'quiet', reason: '', step: 0, last_write: 0 } as const;
  return { name, ...facts, hparams: {}, scalars: {}, sparks: {}, places: {}, ...more };
}

const namesOf = (rows: Row[]) => rows.map(({ name }) => name);

test('what is missing or not finite sorts last, both ways', () => {
  const cells = { a: 'NaN', b: 10, c: null, d: 9, e: -1 };
  const rows = Object.keys(cells).map(name => row(name));
  const cellOf = ({ name }: Row) => cells[name as keyof typeof cells];
  expect(namesOf(sorted(rows, cellOf, false)).join('')).toBe('edbac');
  expect(namesOf(sorted(rows, cellOf, true)).join('')).toBe('bdeac');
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

test('a filter takes a number whole in names too', () => {
  const rows = ['seed=1', 'seed=1_b', 'seed=10', 'seed=1.5', 'seed=1e-3'].map(name => row(name));
  expect(namesOf(matching(rows, 'seed=1'))).toEqual(['seed=1', 'seed=1_b']);
  expect(namesOf(matching(rows, ' seed = 10 '))).toEqual(['seed=10']);
});

test.each([
  ['0', '1', true],
  ['a/version_7', 'a/version_12', true],
  ['2026-01-02/10-11-12', '2026-01-03/09-00-00', true],
  ['Dec26_10-11-12_host', 'Dec27_11-00-00_host', true],
  ['fit/20260101-101112', 'fit/20260102-090000', true],
  ['ppo__5__1700000000', 'ppo__6__1700000099', true],
  ['depth_5/run1', 'depth_5/run2', true],
  ['bs_32', 'bs_64', false],
  ['steps_100000', 'steps_200000', false],
  ['lr1e-3', 'lr1e-4', false],
  ['a (attempt 1)', 'a (attempt 2)', false]
])('whether %s and %s, with other seeds, are one group: %s', (first, second, isOne) => {
  const rows = [first, second].map((name, n) =>
    row(name, { hparams: { seed: 5 + n, lr: 0.01, out: `/logs/${name}/ckpt` } })
  );
  expect(seedGroups(rows)).toHaveLength(isOne ? 1 : 2);
});

test("a run's number is not cut out of its hyperparameters", () => {
  const rows = [1, 2].map(n => row(`${n}`, { hparams: { seed: n, lr: n / 10 } }));
  expect(seedGroups(rows)).toHaveLength(2);
});

test("a zoom in a snapshot keeps the column that holds the range's points", async () => {
  const band = {
    step: [50, 150, 250, 350],
    mean: [1, 1, 1, 1],
    low: [1, 1, 1, 1],
    high: [1, 9, 1, 1]
  };
  const source = snapshotSource({ bands: { a: { loss: band } } } as unknown as ISnapshot);
  const { a } = await source.bands('loss', ['a'], { from: 180, to: 190 });
  expect(a).toMatchObject({ step: [150, 250], high: [9, 1] });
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
