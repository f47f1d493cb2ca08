import {
  Clipboard,
  Dialog,
  InputDialog,
  Notification,
  showDialog,
  showErrorMessage
} from '@jupyterlab/apputils';
import * as React from 'react';

import { hasEveryPoint } from '../shared/board';
import { h } from '../shared/dom';
import { exportCaption, exportLabel } from '../shared/facts';
import { withView } from '../shared/view';
import { messageOf } from '../shared/wording';
import { Board, BoardRequest, isActive } from './api';
import { CommandIDs, IContext } from './context';
import { boardIcon } from './icon';
import { askWhereToKeep, mayStop } from './keeping';
import { askForOtherRuns } from './panel/change';
import { ViewManager } from './views';

/** A label or caption, which may depend on the board. */
type Wording = string | ((id: number) => string);

/** Runs a command's work, and shows a refusal where the user will see it. */
export async function reportingErrors(work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    void showErrorMessage('TensorBoard', messageOf(error));
  }
}

/** Adds the commands that open the panel or a board. */
export function addOpeningCommands(
  context: IContext,
  views: ViewManager,
  currentFolder: () => string
): void {
  const { commands, trans } = context;
  commands.addCommand(CommandIDs.panel, {
    label: args => (args.isPalette ? trans.__('Open the TensorBoard Panel') : 'TensorBoard'),
    caption: trans.__('Find your logs and open a private TensorBoard'),
    icon: args => (args.isPalette ? undefined : boardIcon),
    execute: args => views.showPanel(typeof args.cwd === 'string' ? args.cwd : currentFolder())
  });
  commands.addCommand(CommandIDs.open, {
    label: trans.__('Open in TensorBoard'),
    execute: args => reportingErrors(() => views.open(args as BoardRequest))
  });
  commands.addCommand(CommandIDs.openFolder, {
    label: trans.__('Open the Current Folder in TensorBoard'),
    execute: () => reportingErrors(() => views.openWithOptions([currentFolder() || '.']))
  });
  commands.addCommand(CommandIDs.restore, {
    label: trans.__('Bring Back a Forgotten Board'),
    execute: async args => {
      await reportingErrors(() => context.api.restore(Number(args.id)));
      await context.boards.refresh();
    }
  });
  commands.addCommand(CommandIDs.show, {
    label: trans.__('Show Board'),
    execute: args => views.showBoard(Number(args.id))
  });
  commands.addCommand(CommandIDs.showRuns, {
    label: trans.__("Show a Board's Runs"),
    execute: ({ id, run }) =>
      views.showBoard(Number(id), 'runs', typeof run === 'string' ? run : undefined)
  });
}

/** Adds the commands that act on the board whose `id` is among their arguments. */
export function addBoardCommands(context: IContext, views: ViewManager): void {
  const { api, boards, commands, trans } = context;

  function add(
    command: string,
    label: Wording,
    caption: Wording,
    act: (id: number) => unknown,
    applies: (board: Board) => boolean = () => true
  ): void {
    commands.addCommand(command, {
      label: args => (typeof label === 'string' ? label : label(Number(args.id))),
      caption: args => (typeof caption === 'string' ? caption : caption(Number(args.id))),
      isEnabled: args => {
        const board = boards.get(Number(args.id));
        return board !== undefined && applies(board);
      },
      execute: async args => {
        await reportingErrors(() => act(Number(args.id)));
        await boards.refresh();
      }
    });
  }

  async function stop(id: number): Promise<void> {
    if (await mayStop(boards.get(id), trans.__('Stop'), trans)) {
      await api.stop(id);
    }
  }

  async function forget(id: number): Promise<void> {
    if (await mayStop(boards.get(id), trans.__('Forget'), trans)) {
      await api.forget(id);
      views.closeBoard(id);
    }
  }

  function copyLink(id: number): void {
    Clipboard.copyToSystem(views.linkOf(id));
    Notification.success(trans.__('Link copied'), { autoClose: 2000 });
  }

  async function rename(id: number): Promise<void> {
    const board = boards.get(id) ?? (await api.board(id));
    const { value } = await InputDialog.getText({
      title: trans.__('Rename the board'),
      label: trans.__('Its link stays. With no name, it is called after its folders.'),
      // The field starts empty if the title comes from the folders, so that it goes on following them.
      text: board.name ?? '',
      placeholder: board.name ? undefined : board.title,
      okLabel: trans.__('Rename')
    });
    if (value !== null) {
      await api.rename(id, value);
    }
  }

  async function changeRuns(id: number): Promise<void> {
    const request = await askForOtherRuns(context, await api.board(id));
    if (request) {
      await views.open(request);
    }
  }

  const startLabel = (id: number) =>
    boards.get(id)?.state === 'stopped' ? trans.__('Start') : trans.__('Restart');

  async function exportScalars(id: number): Promise<void> {
    const page = withView(new URL(api.boardUrl(id), window.location.href).href, views.viewOf(id));
    const href = `${page}_hpc/scalars`;
    if (boards.get(id)?.progress) {
      Notification.info(trans.__('The download begins once the logs are read'), {
        autoClose: 5000
      });
    }
    await api.checkDownload(href);
    h('a', { href, download: '' }).click();
  }

  async function keepLogs(id: number): Promise<void> {
    const board = boards.get(id);
    const proposal = await api.proposedCopyFolder(id);
    const directory = board && (await askWhereToKeep(board, proposal.directory, trans));
    if (typeof directory === 'string') {
      await api.keepCopy(id, directory);
    }
  }

  async function showLog(id: number): Promise<void> {
    const log = (await api.log(id)) || trans.__('The worker has printed nothing.');
    const body = (
      <pre className="tbhpc-log" tabIndex={0}>
        {log}
      </pre>
    );
    const buttons = [Dialog.okButton({ label: trans.__('Close') })];
    await showDialog({ title: trans.__("The worker's log"), body, buttons });
  }

  add(CommandIDs.stop, trans.__('Stop'), trans.__('End the worker'), stop, isActive);
  add(CommandIDs.rename, trans.__('Rename…'), '', rename);
  add(
    CommandIDs.changeRuns,
    trans.__('Change runs…'),
    trans.__('Choose other runs for this name and view'),
    id => void reportingErrors(() => changeRuns(id)), // The command does not wait for the user.
    board => !board.job
  );
  add(
    CommandIDs.restart,
    startLabel,
    trans.__('Start a new worker'),
    api.restart,
    board => board.can_restart
  );
  add(CommandIDs.forget, trans.__('Forget'), trans.__('Remove the board; logs stay'), forget);
  add(
    CommandIDs.copyLink,
    trans.__('Copy link'),
    trans.__('With this view. Works only for you'),
    copyLink
  );
  add(CommandIDs.showLog, trans.__('Log'), trans.__("Show the worker's output"), showLog);
  add(CommandIDs.openInBrowser, trans.__('Open in a browser tab'), '', id =>
    views.showInBrowser(id)
  );
  add(
    CommandIDs.exportScalars,
    id => exportLabel(views.viewOf(id), trans),
    id => exportCaption(views.viewOf(id), trans),
    exportScalars,
    hasEveryPoint
  );
  add(
    CommandIDs.keepLogs,
    trans.__('Keep logs…'),
    trans.__("Copy the job's logs before its scratch is wiped"),
    keepLogs,
    board => Boolean(board.job) && !board.job_ending && board.mirror_state !== 'copying'
  );
}
