import { describe, expect, test } from 'vitest';

import { exportCaption, exportLabel, factsOf } from '../src/shared/facts';
import { IView, parseRange, placeOf, viewAt, WHOLE_BOARD, withView } from '../src/shared/view';
import { UNTRANSLATED } from '../src/shared/wording';
import { BASE_URL, boardWith, trans as jupyterTranslator } from './support';

const BOARD = `${BASE_URL}tensorboard/70000/`;
const viewWith = (fields: Partial<IView> = {}) => ({ ...WHOLE_BOARD, ...fields });
const BUSY_BOARD = boardWith({
  attempts: 2,
  writers: 1,
  superseded: 1070,
  superseded_others: 1,
  thinned_above: 4000
});

describe.each([
  ["in JupyterLab's tab", jupyterTranslator],
  ["in TensorBoard's page", UNTRANSLATED]
])('%s', (_, trans) => {
  test.each([
    ['120000', 120000],
    [' 120,000 ', 120000],
    ['120_000', 120000],
    ['1 200 000', 1200000],
    ['1e5', 100000],
    ['1.2E+5', 120000],
    ['120k', 120000],
    ['1.005 K', 1005],
    ['2.5M', 2500000],
    ['-5', -5],
    ['0', 0],
    [' ', null]
  ])('reads "%s" as the step %s', (text, step) => {
    expect(parseRange(text, text, trans)).toEqual({ from: step, to: step });
  });

  test.each(['abc', '1.5', '120.000', '1,5k', '12,34', '1.2345k', '0x10', '1e99', '5..9', '<b>%1'])(
    'refuses "%s", and quotes it',
    text => {
      expect(() => parseRange('', text, trans)).toThrow(`"${text}" is not a step.`);
    }
  );

  test('refuses a range that runs backwards', () => {
    expect(() => parseRange('2k', '0', trans)).toThrow('Step 2,000 comes after 0. Swap them.');
  });

  test.each([
    ['', viewWith()],
    ['experiment/steps=0..200/', viewWith({ from: 0, to: 200 })],
    ['experiment/steps=-5../', viewWith({ from: -5 })],
    ['experiment/superseded/', viewWith({ superseded: true })],
    ['experiment/steps=..0,superseded/', viewWith({ to: 0, superseded: true })]
  ])("writes and reads the view at '%s', and keeps TensorBoard's state", (path, view) => {
    const state = '?darkMode=true&tagFilter=a%2Fb#scalars&regexInput=x';
    expect(withView(`${BOARD}experiment/steps=1..2/${state}`, view)).toBe(BOARD + path + state);
    expect(viewAt(BOARD + path + state)).toEqual(view);
  });

  test('reads an escaped view, and takes any other for the whole board, as the worker does', () => {
    expect(viewAt(`${BOARD}experiment/steps%3D1..2%2Csuperseded/`)).toEqual(
      viewWith({ from: 1, to: 2, superseded: true })
    );
    expect(viewAt(`${BOARD}experiment/steps=a..b/`)).toEqual(viewWith());
  });

  test('says what the board did, and nothing of what it did not', () => {
    expect(factsOf(BUSY_BOARD, viewWith(), trans).map(fact => fact.text)).toEqual([
      '2 earlier attempts',
      '1 other writer',
      '1,070 points replaced by resumed jobs',
      '1 non-scalar value replaced',
      'Curves over 4,000 points are thinned'
    ]);
    expect(factsOf(boardWith({ attempts: 0, superseded: 0 }), viewWith(), trans)).toEqual([]);
  });

  test.each([
    [viewWith(), 'Export', 'at all steps as CSV'],
    [viewWith({ from: 0, to: 2000 }), 'Export range', 'from step 0 to step 2,000 as CSV'],
    [viewWith({ to: 9 }), 'Export range', 'from the first step to step 9 as CSV'],
    [viewWith({ from: 9 }), 'Export range', 'from step 9 to the last step as CSV'],
    [viewWith({ superseded: true }), 'Export', 'at all steps as CSV, superseded ones too']
  ])('says what an export of %j holds', (view, label, ending) => {
    expect(exportLabel(view, trans)).toBe(label);
    expect(exportCaption(view, trans)).toBe(`Download every scalar point ${ending}`);
  });
});

test('a saved place holds the view, and neither the theme nor a token', () => {
  const address = `${BOARD}experiment/superseded/?darkMode=true&tagFilter=a&token=secret#scalars`;
  expect(placeOf(address)).toBe('experiment/superseded/?tagFilter=a#scalars');
});
