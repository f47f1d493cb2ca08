import { expect, test } from 'vitest';

import { Board } from '../src/lab/api';
import { copyText, costText, nameOf, stateText } from '../src/lab/text';
import { boardWith, trans } from './support';

test.each<[Partial<Board>, string]>([
  [{ state: 'starting' }, 'Starting'],
  [{ state: 'running' }, 'Running'],
  [{ unresponsive: '/scratch does not answer.' }, 'Not answering'],
  [{ state: 'asleep' }, 'Asleep'],
  [{ state: 'stopped' }, 'Stopped'],
  [{ state: 'failed' }, 'Failed'],
  [{ state: 'failed', job_ending: 'Job 7 was cancelled.' }, 'Job ended'],
  [{ state: 'asleep', job_ending: 'Job 7 was cancelled.' }, 'Job ended'],
  [{ state: 'starting', waiting: 'Job 7 is pending.' }, 'Waiting for the job'],
  [{ progress: { entries: 5, bytes: 0, bytes_read: 0 } }, 'Looking for runs'],
  [{ progress: { entries: 5, bytes: 300, bytes_read: 0 } }, 'Loading 0%'],
  [{ progress: { entries: 5, bytes: 300, bytes_read: 200 } }, 'Loading 66%'],
  // Files grow while they are read.
  [{ progress: { entries: 5, bytes: 300, bytes_read: 400 } }, 'Loading 99%']
])('the state of %j reads %j', (fields, text) => {
  expect(stateText(boardWith(fields), trans)).toBe(text);
});

test.each<[Partial<Board>, string]>([
  [{ memory_bytes: null }, ''],
  [{ memory_bytes: 80.6 * 2 ** 20, cpu_percent: 12.4 }, '81 MB · 12% CPU'],
  [{ memory_bytes: 2 ** 30, cpu_percent: null }, '1024 MB · 0% CPU']
])('the cost of %j reads %j', (fields, text) => {
  expect(costText(boardWith(fields), trans)).toBe(text);
});

test.each([
  ['/data/mnist', 'mnist'],
  ['/data/mnist/', 'mnist'],
  ['/data/mnist/logs', 'mnist/logs'],
  ['/data/mnist/lightning_logs', 'mnist/lightning_logs'],
  ['/data/mnist/TensorBoard', 'mnist/TensorBoard'],
  ['/data/runs/first', 'first'],
  ['/logs', 'logs'],
  ['/', '/']
])('%j is named %j', (path, name) => {
  expect(nameOf(path)).toBe(name);
});

test.each<[Partial<Board>, string | undefined]>([
  [{}, undefined],
  [{ mirror: '/kept', mirror_state: 'copying' }, 'Keeping a copy'],
  [{ mirror_state: 'copying', mirror_age: 12 }, 'Copy is growing'],
  [{ mirror_state: 'copying', mirror_age: 45 }, 'Copy was growing 45 s ago'],
  [{ mirror_state: 'complete', mirror_age: 300 }, 'Copy complete, 5 min ago'],
  [{ mirror: '/kept', mirror_state: 'paused', state: 'starting' }, 'Will keep a copy'],
  [{ mirror: '/kept', mirror_state: 'paused', state: 'stopped' }, 'Copying paused'],
  [{ mirror: '/kept', mirror_state: 'paused', state: 'failed' }, 'Copying paused'],
  [{ mirror: '/kept', mirror_state: 'complete' }, 'Copy complete'],
  [{ mirror: '/kept', mirror_state: 'incomplete' }, 'Copy incomplete']
])('the copy of %j reads %j', (fields, text) => {
  expect(copyText(boardWith(fields), trans)?.[0]).toBe(text);
});
