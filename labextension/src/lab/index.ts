import {
  ILabShell,
  ILayoutRestorer,
  JupyterFrontEnd,
  JupyterFrontEndPlugin
} from '@jupyterlab/application';
import { ICommandPalette, IThemeManager } from '@jupyterlab/apputils';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { IFileBrowserFactory } from '@jupyterlab/filebrowser';
import { ILauncher } from '@jupyterlab/launcher';
import { IMainMenu } from '@jupyterlab/mainmenu';
import { IRunningSessionManagers } from '@jupyterlab/running';
import { ITranslator, nullTranslator } from '@jupyterlab/translation';

import { notifyOfNonFiniteRuns } from './alarm';
import { ApiClient } from './api';
import { addBoardCommands, addOpeningCommands } from './commands';
import { CommandIDs, IContext } from './context';
import { answerFailedPages } from './failed';
import { addToFileBrowser, openEventFilesAsBoards } from './files';
import { repairSavedFrames } from './frames';
import { BoardListModel } from './model';
import { addToRunningSidebar } from './running';
import { ViewManager } from './views';

const BOARD_EVENT = 'https://jupyter-tb-hpc.invalid/events/board';
const SHOW_EVENT = 'https://jupyter-tb-hpc.invalid/events/show';

function activate(
  app: JupyterFrontEnd,
  translator: ITranslator | null,
  labShell: ILabShell | null,
  restorer: ILayoutRestorer | null,
  themes: IThemeManager | null,
  launcher: ILauncher | null,
  palette: ICommandPalette | null,
  menu: IMainMenu | null,
  browsers: IFileBrowserFactory | null,
  documents: IDocumentManager | null,
  running: IRunningSessionManagers | null
): void {
  const api = new ApiClient(app.serviceManager.serverSettings);
  const context: IContext = {
    api,
    boards: new BoardListModel(api),
    commands: app.commands,
    trans: (translator ?? nullTranslator).load('jupyter-tb-hpc'),
    open: (request, side) => views.open(request, side)
  };
  const views = new ViewManager(app, context, themes, labShell !== null);
  addOpeningCommands(context, views, () => browsers?.tracker.currentWidget?.model.path ?? '');
  addBoardCommands(context, views);
  repairSavedFrames(api);
  notifyOfNonFiniteRuns(context);
  answerFailedPages(app);

  launcher?.add({ command: CommandIDs.panel, category: context.trans.__('Other'), rank: 1 });
  menu?.viewMenu.addGroup([{ command: CommandIDs.panel }], 2);
  for (const command of [CommandIDs.panel, CommandIDs.openFolder]) {
    palette?.addItem({ command, category: 'TensorBoard', args: { isPalette: true } });
  }
  if (restorer && labShell) {
    views.restoreWith(restorer);
  }
  if (browsers) {
    addToFileBrowser(app, context, views, browsers);
  }
  if (documents) {
    openEventFilesAsBoards(documents, views);
  }
  if (running) {
    addToRunningSidebar(context, running);
  }

  // Jupyter's event stream tells of boards from the magic and the command line, with no polling.
  void app.restored.then(() => context.boards.refresh());
  app.serviceManager.events.stream.connect((_, event) => {
    if (event.schema_id === BOARD_EVENT) {
      const { id, action } = event as unknown as { id: number; action: string };
      if (action === 'forgotten') {
        views.closeBoard(id);
      }
      void context.boards.refresh();
    } else if (event.schema_id === SHOW_EVENT) {
      const { id, terminal } = event as unknown as { id: number; terminal: string };
      views.offer(id, terminal);
    }
  });
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-tb-hpc:plugin',
  description: 'Private, per-user TensorBoards.',
  autoStart: true,
  optional: [
    ITranslator,
    ILabShell,
    ILayoutRestorer,
    IThemeManager,
    ILauncher,
    ICommandPalette,
    IMainMenu,
    IFileBrowserFactory,
    IDocumentManager,
    IRunningSessionManagers
  ],
  activate
};

export default plugin;
