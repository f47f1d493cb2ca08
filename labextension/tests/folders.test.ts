import { expect, test } from 'vitest';

import { filtered, hasOwnLogs, matchesIn, startsExpanded } from '../src/lab/panel/folders';
import { changedRuns, optionsOf, requestWith } from '../src/lab/request';
import { shortNames } from '../src/lab/text';
import { row } from './rows';
import { boardWith, trans } from './support';

const sweep = row('/r/sweep', row('/r/sweep/t1'), row('/r/sweep/t10'), row('/r/sweep/Caf\u00e9'));
const project = row('/r', row('/r/base'), sweep);
const ROWS = [project, row('/other')];

test.each([
  ['', ['/r', '/other']],
  [' t1  SWEEP ', ['/r/sweep/t1', '/r/sweep/t10']],
  ['cafe\u0301', ['/r/sweep/Caf\u00e9']],
  ['(', []]
])('the filter %j matches %j', (filter, paths) => {
  expect(matchesIn(filtered(ROWS, filter))).toEqual(paths);
});

test.each(['/u4/sweep40', '/u/sweep_4'])('a number in the path %s matches no run in it', folder => {
  const seeds = [3, 4, 5].map(seed => row(`${folder}/seed_${seed}`));
  for (const filter of ['seed 4', 'sweep seed 4']) {
    expect(matchesIn(filtered([row(folder, ...seeds)], filter))).toEqual([`${folder}/seed_4`]);
  }
});

test('the filter ignores the inner folders that a row leaves out of its name', () => {
  const trial = { ...row('/r/trial/tensorboard'), name: 'trial' };
  expect(filtered([row('/r', trial)], 'board')).toEqual([]);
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

test("a job's board stays in its job, and on its node", () => {
  const board = boardWith({ job: '7', node: 'cn2' });
  expect(changedRuns(board, board.logdirs)).toMatchObject({ job: '7', node: 'cn2' });
});
