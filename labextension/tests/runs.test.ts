import { expect, test, vi } from 'vitest';

import { choicesFrom, DEFAULT_CHOICES, hashOf } from '../src/runs/choices';
import type { IChart, IView } from '../src/runs/data';
import { Looks } from '../src/runs/looks';
import { notesOn, tickText, ySpanOf } from '../src/runs/scale';
import { IQuestion, Session } from '../src/runs/session';
import { shortNumber } from '../src/shared/dom';
import { hashFromOldDashboard, savedChoicesIn } from '../src/shared/sides';

const BOARD = 'http://hub.test/tensorboard/7/';
const PLAIN = { isLog: false, magnified: null };

function chartOf(...curves: object[]): IChart {
  const lines = curves.map(curve => ({ key: '', label: '', runs: [], curve }));
  return { lines, notes: [] } as unknown as IChart;
}

test('choices go into the address and come back, and damaged ones count as none', () => {
  const choices = { ...DEFAULT_CHOICES, exceptions: ['a&b #1+'], filter: 'lr=100%', from: 0 };
  expect(choicesFrom(savedChoicesIn(hashOf(choices)))).toEqual(choices);
  for (const damaged of ['%7B', 'null', '{"tags":"x","best":null,"from":"1","filter":2,"z":1}']) {
    expect(choicesFrom(savedChoicesIn(`#runsView=${damaged}`))).toEqual(DEFAULT_CHOICES);
  }
});

test.each([
  ['#hpc_runs', {}],
  ['experiment/steps=5../#hpc_runs', { from: 5 }],
  ['#hpc_runs&tagFilter=x&runsView={"isLog":true}', { isLog: true, groupsSeeds: false }],
  ['experiment/steps=5..9/#hpc_runs&runsView={"to":3,"groupsSeeds":true}', { to: 3 }]
])('the released link %s keeps its meaning', (place, changes) => {
  const choices = choicesFrom(savedChoicesIn(hashFromOldDashboard(BOARD + place)));
  expect(choices).toEqual({ ...DEFAULT_CHOICES, ...changes });
});

test('twenty lines differ without their colours, and none changes as others come and go', () => {
  const looks = new Looks();
  const keys = Array.from({ length: 20 }, (_, index) => `run ${index}`);
  const before = looks.of(keys);
  expect(new Set([...before.values()].map(look => look.marker + look.dashes)).size).toBe(20);
  const after = looks.of(['new', ...keys.slice(1).reverse()]);
  expect(keys.slice(1).map(key => after.get(key))).toEqual([...before.values()].slice(1));
  expect(after.get('new')).toEqual(before.get('run 0'));
});

test('numbers have six digits, and steps and ticks all of theirs', () => {
  const texts = [0.123456789, 1234567, 1.5e-7, 1e30].map(shortNumber);
  expect(texts).toEqual(['0.123457', '1,234,567', '1.5e-7', '1e+30']);
  expect([1.0000001, 0.1 + 0.2, -0, 2e-9].map(tickText)).toEqual(['1.0000001', '0.3', '0', '2e-9']);
});

test.each([
  [119_573, true],
  [131_241, false]
])('a curve that reaches %d flattens no other, and the caption says so', (top, is_wild) => {
  const curve = (...mean: number[]) => ({ band: { x: [0, 1], mean } });
  const wild = { ...curve(1, top), is_wild };
  const chart = chartOf(curve(2, 1), curve(3, 1), wild);
  expect(ySpanOf(chart, PLAIN)[1]).toBeLessThan(4);
  expect(notesOn(chart, PLAIN).join()).toContain('cuts off 1 curve');
  expect(ySpanOf(chartOf(wild), PLAIN)[1]).toBeGreaterThan(top);
});

test("a magnified chart keeps the column that holds its part's points", () => {
  const ones = [1, 1, 1, 1];
  const chart = chartOf({
    band: { x: [50, 150, 250, 350], mean: ones, low: ones, high: [50, 9, 1, 1] }
  });
  expect(ySpanOf(chart, { isLog: false, magnified: [180, 190] })[1]).toBeCloseTo(9.24);
});

test('an answer that a newer choice has overtaken is never shown', async () => {
  const asked: string[] = [];
  function ask<Answer>(_: string, question: object): Promise<Answer> {
    const { filter } = question as IQuestion;
    asked.push(filter);
    return Promise.resolve({ filter, rows: [], options: { criteria: [] } } as Answer);
  }
  const shown: IView[] = [];
  const onView = (view: IView) => void shown.push(view);
  const listener = { onChoices: vi.fn(), onBusy: vi.fn(), onError: vi.fn(), onView };
  const session = new Session(DEFAULT_CHOICES, ask, listener);
  ['a', 'ad', 'ada'].forEach(filter => session.choose({ filter }));
  await vi.waitFor(() => expect(shown).toMatchObject([{ filter: 'ada' }]));
  expect(asked).toEqual(['a', 'ada']);
});
