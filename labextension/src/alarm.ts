import { Notification } from '@jupyterlab/apputils';

import { Board } from './api';
import { IContext } from './context';

type Alarm = CustomEvent<{ board: Board; runs: [id: string, [name: string, reason: string]][] }>;

/** Notifies once for each run, however many frames show its board. */
export function notifyOfNonFiniteRuns({ trans }: IContext): void {
  const told = new Set<string>();
  window.addEventListener('tb-hpc:non-finite', event => {
    const { board, runs } = (event as Alarm).detail;
    const news = runs.filter(([id]) => !told.has(`${board.id}/${id}`));
    news.forEach(([id]) => told.add(`${board.id}/${id}`));
    const [name, reason] = news[0]?.[1] ?? [];
    if (name !== undefined) {
      const run = name === '.' ? board.title : `${board.title}: ${name}`;
      const text =
        news.length === 1
          ? trans.__('%1 turned non-finite. %2', run, reason)
          : trans.__('%1 and %2 more turned non-finite. See its Runs.', run, news.length - 1);
      Notification.warning(text, { autoClose: false });
    }
  });
}
