import { JupyterFrontEnd } from '@jupyterlab/application';
import { IFileBrowserFactory } from '@jupyterlab/filebrowser';

import { CommandIDs, IContext } from './context';
import { boardIcon } from './icon';

const EVENT_FILE = '.jp-DirListing-item[data-file-type="tfevents"]';
const FOLDER = '.jp-DirListing-item[data-isdir="true"]';

/** Opens folders and event files from the file browser. */
export function addToFileBrowser(
  app: JupyterFrontEnd,
  { commands, trans }: IContext,
  browsers: IFileBrowserFactory
): void {
  const selected = () => Array.from(browsers.tracker.currentWidget?.selectedItems() ?? []);
  const openable = () =>
    selected().filter(item => item.type === 'directory' || item.name.includes('tfevents'));

  app.docRegistry.addFileType({
    name: 'tfevents',
    displayName: trans.__('TensorBoard Event File'),
    extensions: [],
    pattern: '.*\\.tfevents(\\..*)?$',
    fileFormat: 'base64',
    icon: boardIcon
  });
  commands.addCommand(CommandIDs.openSelected, {
    label: () =>
      openable().length > 1 ? trans.__('Compare in TensorBoard') : trans.__('Open in TensorBoard'),
    icon: boardIcon.bindprops({ stylesheet: 'menuItem' }),
    execute: () => commands.execute(CommandIDs.open, { logdirs: openable().map(i => i.path) })
  });
  for (const selector of [FOLDER, EVENT_FILE]) {
    app.contextMenu.addItem({ command: CommandIDs.openSelected, selector, rank: 1.5 });
  }

  // Not a document widget: opening a document would put a checkpoint into the log directory.
  const openInstead = (event: Event): void => {
    const isOpening = !(event instanceof KeyboardEvent) || event.key === 'Enter';
    const target = event.target instanceof Element ? event.target : null;
    if (isOpening && target?.closest(EVENT_FILE) && !target.matches('input')) {
      event.stopPropagation();
      event.preventDefault();
      void commands.execute(CommandIDs.openSelected);
    }
  };
  document.addEventListener('dblclick', openInstead, true);
  document.addEventListener('keydown', openInstead, true);
}
