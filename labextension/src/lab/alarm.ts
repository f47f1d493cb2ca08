import { Notification } from '@jupyterlab/apputils';

import { CommandIDs, IContext } from './context';

/** Notifies once for each run, however many frames show its board. */
export function notifyOfNonFiniteRuns({ commands, trans }: IContext): void {
  const notified = new Set<string>();
  window.addEventListener('tb-hpc:non-finite', event => {
    const { board, runs } = event.detail;
    const newRuns = runs.filter(run => !notified.has(`${board.id}/${run.id}`));
    newRuns.forEach(run => notified.add(`${board.id}/${run.id}`));
    const [first, ...others] = newRuns;
    if (first) {
      const name = first.name === '.' ? board.title : `${board.title}: ${first.name}`;
      const text = others.length
        ? trans.__('%1 and %2 more turned non-finite.', name, others.length)
        : trans.__('%1 turned non-finite. %2', name, first.reason);
      const args = { id: board.id, run: first.name };
      const callback = () => void commands.execute(CommandIDs.showRuns, args);
      const actions = [{ label: trans.__('Show in Runs'), callback }];
      Notification.warning(text, { autoClose: false, actions });
    }
  });
}
