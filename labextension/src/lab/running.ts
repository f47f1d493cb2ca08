import { IRunningSessionManagers } from '@jupyterlab/running';

import { isActive } from './api';
import { CommandIDs, IContext } from './context';
import { boardIcon } from './icon';
import { onSingleClick } from './parts';
import { copyText } from './text';

/** Lists the active boards in JupyterLab's sidebar of running things. */
export function addToRunningSidebar(
  { boards, commands, trans }: IContext,
  managers: IRunningSessionManagers
): void {
  const activeBoards = () => boards.all.filter(isActive);
  const stop = (id: number) => void commands.execute(CommandIDs.stop, { id });

  function show(id: number): void {
    void commands.execute(CommandIDs.show, { id });
    void boards.touch(id);
  }

  managers.add({
    name: trans.__('TensorBoards'),
    running: () =>
      activeBoards().map(board => ({
        icon: () => boardIcon,
        label: () => [board.title, copyText(board, trans)?.[0]].filter(Boolean).join(' · '),
        labelTitle: () => board.logdirs.join('\n'),
        open: onSingleClick(() => show(board.id)),
        shutdown: onSingleClick(() => stop(board.id))
      })),
    shutdownAll: () => activeBoards().forEach(board => stop(board.id)),
    refreshRunning: () => void boards.refresh(),
    runningChanged: boards.changed,
    shutdownLabel: trans.__('Stop'),
    shutdownAllLabel: trans.__('Stop All'),
    shutdownAllConfirmationText: trans.__('Stop all TensorBoards? No logs are deleted.')
  });
}
