import { afterEach, beforeEach, expect, test, vi } from 'vitest';

import { ApiClient, Board, BoardListing } from '../src/lab/api';
import { BoardListModel } from '../src/lab/model';
import { boardWith } from './support';

const HOUR = 3600000;

function modelOf(...boards: Board[]) {
  const ask = vi.fn<ApiClient['boards']>().mockResolvedValue({ boards, older: 0, warnings: [] });
  return { ask, model: new BoardListModel({ boards: ask } as unknown as ApiClient) };
}

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test.each<[Partial<Board>, number]>([
  [{ state: 'starting' }, 700],
  [{ progress: { entries: 1, bytes: 9, bytes_read: 3 } }, 700],
  [{ state: 'starting', waiting: 'Job 7 is pending.' }, 4000],
  [{ state: 'running' }, 4000],
  [{ state: 'asleep' }, 15000],
  [{ state: 'failed' }, 15000]
])('with a board that has %j, it asks every %i ms', async (fields, interval) => {
  const { ask, model } = modelOf(boardWith({ id: 70001, state: 'stopped' }), boardWith(fields));
  model.watch();
  await vi.advanceTimersByTimeAsync(interval - 1);
  expect(ask).toHaveBeenCalledTimes(1);
  await vi.advanceTimersByTimeAsync(1);
  expect(ask).toHaveBeenCalledTimes(2);
});

test('a refresh starts no polling while nothing watches', async () => {
  const { ask, model } = modelOf(boardWith());
  await model.refresh();
  await vi.advanceTimersByTimeAsync(HOUR);
  expect(ask).toHaveBeenCalledTimes(1);
  expect(model.get(70000)).toEqual(boardWith());
  expect(model.get(70001)).toBeUndefined();
});

test('watchers share one poll, which ends with the last and starts with the next', async () => {
  const { ask, model } = modelOf(boardWith());
  const [endFirst, endSecond] = [model.watch(), model.watch()];
  await vi.advanceTimersByTimeAsync(0);
  expect(ask).toHaveBeenCalledTimes(1);
  endFirst();
  await vi.advanceTimersByTimeAsync(4000);
  expect(ask).toHaveBeenCalledTimes(2);
  endSecond();
  await vi.advanceTimersByTimeAsync(HOUR);
  expect(ask).toHaveBeenCalledTimes(2);
  model.watch();
  await vi.advanceTimersByTimeAsync(0);
  expect(ask).toHaveBeenCalledTimes(3);
});

test('a refresh that finds a starting board cuts the idle wait short', async () => {
  const { ask, model } = modelOf();
  model.watch();
  await vi.advanceTimersByTimeAsync(0);
  ask.mockResolvedValue({ boards: [boardWith({ state: 'starting' })], warnings: [] });
  await model.refresh();
  ask.mockClear();
  await vi.advanceTimersByTimeAsync(700);
  expect(ask).toHaveBeenCalledTimes(1);
});

test('an answer that was overtaken is dropped', async () => {
  const { ask, model } = modelOf(boardWith({ state: 'stopped' }));
  const late = Promise.withResolvers<BoardListing>();
  ask.mockReturnValueOnce(late.promise);
  const first = model.refresh();
  await model.refresh();
  late.resolve({ boards: [boardWith({ state: 'running' })], warnings: ['old'] });
  await first;
  expect(model.get(70000)?.state).toBe('stopped');
  expect(model.warnings).toEqual([]);
});

test('a failure is announced, keeps the list, and is cleared by the next answer', async () => {
  const { ask, model } = modelOf(boardWith());
  await model.refresh();
  const announced: unknown[] = [];
  model.changed.connect(() => announced.push(model.error));
  const failure = new Error('Jupyter is restarting.');
  ask.mockRejectedValueOnce(failure);
  await model.refresh();
  expect(model.all).toEqual([boardWith()]);
  await model.refresh();
  expect(announced).toEqual([failure, null]);
});
