import { expect, test } from 'vitest';

import { Logdir } from '../src/api';
import {
  filtered,
  hasOwnLogs,
  matchesIn,
  startsExpanded,
  tickOf,
  withoutTick,
  withTick
} from '../src/panel/folders';
import { changedRuns, optionsOf, requestWith } from '../src/request';
import { shortNames } from '../src/text';
import { boardWith, trans } from './support';

function row(path: string, ...members: Logdir[]): Logdir {
  const runs = members.reduce((sum, member) => sum + member.runs, 0) || 1;
  const facts = { runs, trainings: runs, partial: false, modified: 0, live: false };
  return { path, name: path, members, ...facts };
}

const sweep = row('/r/sweep', row('/r/sweep/t1'), row('/r/sweep/t10'), row('/r/sweep/Caf\u00e9'));
const project = row('/r', row('/r/base'), sweep);
const ROWS = [project, row('/other')];

test('a ticked folder ticks its rows, and a ticked row marks its folders', () => {
  expect(tickOf('/r/sweep/t1', ['/r'])).toBe(true);
  expect(tickOf('/r', ['/r/sweep/t1'])).toBe('mixed');
  expect(tickOf('/r/sweep/t10', ['/r/sweep/t1'])).toBe(false);
});

test('ticking a folder takes the place of the ticks within it', () => {
  expect(withTick(['/r/sweep/t1', '/other'], '/r/sweep')).toEqual(['/other', '/r/sweep']);
});

test('unticking within a ticked folder leaves exactly its other rows', () => {
  expect(withoutTick(['/r', '/gone'], '/r/sweep/t1', ROWS)).toEqual([
    '/r/base',
    '/r/sweep/t10',
    '/r/sweep/Caf\u00e9',
    '/gone'
  ]);
  expect(withoutTick(['/r/sweep', '/other'], '/r/sweep', ROWS)).toEqual(['/other']);
});

test.each([
  ['', ['/r', '/other']],
  [' t1  SWEEP ', ['/r/sweep/t1', '/r/sweep/t10']],
  ['cafe\u0301', ['/r/sweep/Caf\u00e9']],
  ['(', []]
])('the filter %j matches %j', (filter, paths) => {
  expect(matchesIn(filtered(ROWS, filter))).toEqual(paths);
});

test('a filtered folder still counts all that it opens', () => {
  expect(filtered(ROWS, 'base')).toMatchObject([{ trainings: 4, members: [{ path: '/r/base' }] }]);
});

test('a folder has logs of its own only if its rows, also those filtered out, lack some', () => {
  expect([project, { ...project, runs: 5 }].map(hasOwnLogs)).toEqual([false, true]);
  expect(filtered(ROWS, 'base')).toMatchObject([{ ownLogs: false }]);
});

test('the way to the newest experiment starts expanded, and its runs do not', () => {
  expect(startsExpanded(project, true)).toBe(true);
  expect(startsExpanded(project, false)).toBe(false);
  expect(startsExpanded({ ...project, live: true }, false)).toBe(true);
  expect(startsExpanded(sweep, true)).toBe(false);
});

test('ticked paths get names that tell them apart', () => {
  expect(shortNames(['/a/x/0', '/a/y/0', '/a/z', '/p/logs'])).toEqual([
    'x/0',
    'y/0',
    'z',
    'p/logs'
  ]);
});

test("changing a board's runs keeps its flags, environment and names", () => {
  const args = [`--window_title=Ada's "best" run`, '--reload_interval=5'];
  const board = boardWith({ logdirs: ['/a', '/b'], names: ['x', 'y'], args, environment: 'tf' });
  expect(requestWith(changedRuns(board, ['/b', '/c']), optionsOf(board), trans)).toEqual({
    logdirs: ['/b', '/c'],
    names: ['y', ''],
    like: board.id,
    args,
    environment: 'tf'
  });
});
