import { expect, test } from 'vitest';

import {
  brokenUpGlobs,
  NO_GLOBS,
  tickedFolders,
  tickOf,
  withoutTick,
  withTicks
} from '../src/lab/panel/ticks';
import { row } from './rows';

const t1 = row('/r/sweep/t1');
const sweep = row('/r/sweep', t1, row('/r/sweep/t10'), row('/r/sweep/x'));
const a = { ...row('/home/link/a'), real_path: '/data/a' };
const b = { ...row('/home/link/b'), real_path: '/data/b' };
const link = { ...row('/home/link', a, b), real_path: '/data' };
const ROWS = [row('/r', row('/r/base'), sweep), row('/home', link, row('/home/own'))];
const GLOB = '/r/sweep/t*';
const GLOBS = new Map([[GLOB, ['/r/sweep/t1', '/r/sweep/t10']]]);

test('a ticked folder ticks its rows, and a ticked row marks its folders', () => {
  expect(tickOf('/r/sweep/t1', ['/r'])).toBe(true);
  expect(tickOf('/r', ['/r/sweep/t1'])).toBe('mixed');
  expect(tickOf('/r/sweep/t10', ['/r/sweep/t1'])).toBe(false);
});

test('ticking a folder takes the place of the ticks within it', () => {
  expect(withTicks(['/r/sweep/t1', '/other'], ['/r/sweep'])).toEqual(['/other', '/r/sweep']);
  expect(withTicks(['/r'], ['/r/sweep'])).toEqual(['/r']);
});

test('unticking within a ticked folder leaves exactly its other rows', () => {
  expect(withoutTick(['/r', '/gone'], t1, NO_GLOBS, ROWS)).toEqual([
    '/r/base',
    '/r/sweep/t10',
    '/r/sweep/x',
    '/gone'
  ]);
  expect(withoutTick(['/r/sweep', '/other'], sweep, NO_GLOBS, ROWS)).toEqual(['/other']);
});

test('a glob ticks its matches, and stays a glob while other rows change', () => {
  const folders = tickedFolders([GLOB], GLOBS, ROWS);
  expect(sweep.members.map(({ path }) => tickOf(path, folders))).toEqual([true, true, false]);
  const ticked = withoutTick([GLOB, '/r/base'], row('/r/base'), GLOBS, ROWS);
  expect([ticked, brokenUpGlobs(ticked, GLOBS)]).toEqual([[GLOB], []]);
});

test('unticking a match breaks the glob up, which is told; a folder around it does not', () => {
  const ticked = withoutTick([GLOB], t1, GLOBS, ROWS);
  expect([ticked, brokenUpGlobs(ticked, GLOBS)]).toEqual([['/r/sweep/t10'], [GLOB]]);
  expect(brokenUpGlobs(withTicks([GLOB], ['/r/sweep']), GLOBS)).toEqual([]);
});

test("a board's real path ticks the row of a link to it, which can be unticked", () => {
  const folders = tickedFolders(['/data'], NO_GLOBS, ROWS);
  expect([a.path, '/home'].map(path => tickOf(path, folders))).toEqual([true, 'mixed']);
  expect(withoutTick(['/data'], a, NO_GLOBS, ROWS)).toEqual(['/data/b']);
  expect(withoutTick(['/data'], link, NO_GLOBS, ROWS)).toEqual([]);
  expect(withoutTick(['/home'], a, NO_GLOBS, ROWS)).toEqual([b.path, '/home/own']);
});
