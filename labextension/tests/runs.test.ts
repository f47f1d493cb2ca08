import { expect, test } from 'vitest';

import { choicesIn, DEFAULT_CHOICES, hashWith, tickTest, withTicked } from '../src/runs/choices';
import { ISnapshot, Row, snapshotSource } from '../src/runs/data';
import { shortNumber } from '../src/shared/dom';
import { matching, sorted } from '../src/runs/rows';
import { omissionsOf, scaleOf } from '../src/runs/scale';
import { combined, seedGroups } from '../src/runs/seeds';

function row(name: string, more: Partial<Row> = {}): Row {
  const facts = {
    fate: 'unknown',
    guessed: true,
    status: 'quiet',
    reason: '',
    step: 0,
    last_write: 0
  } as const;
  return {
    name,
    ...facts,
    hparams: {},
    scalars: {},
    sparks: {},
    ranks: {},
    notes: [],
    setting: name,
    ...more
  };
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
  ['failed', ['b']],
  ['', ['Café', 'b']]
])('the filter "%s" lets through %j', (filter, names) => {
  const rows = [
    row('Café', { hparams: { seed: 1, lr: 0.1 } }),
    row('b', { hparams: { seed: 10, lr: 0.001 }, fate: 'failed', status: 'ended early' })
  ];
  expect(namesOf(matching(rows, filter))).toEqual(names);
});

test('a filter takes a number whole in names too', () => {
  const rows = ['seed=1', 'seed=1_b', 'seed=10', 'seed=1.5', 'seed=1e-3'].map(name => row(name));
  expect(namesOf(matching(rows, 'seed=1'))).toEqual(['seed=1', 'seed=1_b']);
  expect(namesOf(matching(rows, ' seed = 10 '))).toEqual(['seed=10']);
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

test('runs of one setting are one group, and a lone one keeps its name', () => {
  const rows = [row('a', { setting: 'x' }), row('b', { setting: 'y' }), row('c', { setting: 'x' })];
  expect(seedGroups(rows).map(group => [group.label, group.rows.length])).toEqual([
    ['x', 2],
    ['b', 1]
  ]);
});

test('a filter from an older link still finds a key that was logged with slashes', () => {
  const rows = [1, 2].map(lr => row(`r${lr}`, { hparams: { 'model.lr': lr } }));
  expect(namesOf(matching(rows, 'model/lr=2'))).toEqual(['r2']);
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

test.each([
  [119_573, true],
  [131_241, false]
])('a curve that reaches %d flattens no other, and the caption says so', (top, isWild) => {
  const line = (mean: number[], isWild = false) => ({
    label: '',
    runs: [''],
    color: '',
    band: { step: [0, 1], mean },
    isWild
  });
  const lines = [line([2, 1]), line([3, 1]), line([1, top], isWild)];
  const picture = { lines, range: { from: null, to: null }, isLog: false };
  expect(scaleOf(picture)[1]).toBeLessThan(4);
  expect(omissionsOf(picture).join()).toContain('leaves out part of 1 curve');
  expect(scaleOf({ ...picture, lines: lines.slice(2) })[1]).toBeGreaterThan(top);
});
