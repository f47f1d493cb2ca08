import { JupyterFrontEnd } from '@jupyterlab/application';
import { PathExt } from '@jupyterlab/coreutils';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { IFileBrowserFactory } from '@jupyterlab/filebrowser';

import { reportingErrors } from './commands';
import { CommandIDs, IContext } from './context';
import { boardIcon } from './icon';
import { ViewManager } from './views';

const EVENT_FILE = '.jp-DirListing-item[data-file-type="tfevents"]';
const EVENT_FILE_NAME = /.*\.tfevents(\..*)?$/;
const FOLDER = '.jp-DirListing-item[data-isdir="true"]';

/** Opens folders and event files from the file browser. */
export function addToFileBrowser(
  app: JupyterFrontEnd,
  { commands, trans }: IContext,
  views: ViewManager,
  browsers: IFileBrowserFactory
): void {
  const selected = () => Array.from(browsers.tracker.currentWidget?.selectedItems() ?? []);
  const openable = () =>
    selected().filter(item => item.type === 'directory' || item.name.includes('tfevents'));

  app.docRegistry.addFileType({
    name: 'tfevents',
    displayName: trans.__('TensorBoard Event File'),
    extensions: [],
    pattern: EVENT_FILE_NAME.source,
    fileFormat: 'base64',
    icon: boardIcon
  });
  commands.addCommand(CommandIDs.openSelected, {
    label: () =>
      openable().length > 1 ? trans.__('Compare in TensorBoard') : trans.__('Open in TensorBoard'),
    icon: boardIcon.bindprops({ stylesheet: 'menuItem' }),
    execute: () => reportingErrors(() => views.openWithOptions(openable().map(item => item.path)))
  });
  for (const selector of [FOLDER, EVENT_FILE]) {
    app.contextMenu.addItem({ command: CommandIDs.openSelected, selector, rank: 1.5 });
  }
}

/**
 * Every way to open a file ends in the document manager, so an event file is turned aside there.
 * A document widget would download the whole file, and put a checkpoint into the log directory.
 */
export function openEventFilesAsBoards(documents: IDocumentManager, views: ViewManager): void {
  const openOrReveal = documents.openOrReveal.bind(documents);
  documents.openOrReveal = (path, widgetName, ...rest) => {
    if ((widgetName ?? 'default') !== 'default' || !EVENT_FILE_NAME.test(PathExt.basename(path))) {
      return openOrReveal(path, widgetName, ...rest);
    }
    void reportingErrors(() => views.openWithOptions([path]));
    return undefined;
  };
}
