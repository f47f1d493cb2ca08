import { TranslationBundle } from '@jupyterlab/translation';
import { CommandRegistry } from '@lumino/commands';

import { Side } from '../shared/sides';
import { ApiClient, BoardRequest } from './api';
import { BoardListModel } from './model';

export const CommandIDs = {
  panel: 'tb-hpc:panel',
  open: 'tb-hpc:open',
  openFolder: 'tb-hpc:open-folder',
  openSelected: 'tb-hpc:open-selected',
  show: 'tb-hpc:show',
  showRuns: 'tb-hpc:show-runs',
  stop: 'tb-hpc:stop',
  restart: 'tb-hpc:restart',
  forget: 'tb-hpc:forget',
  restore: 'tb-hpc:restore',
  rename: 'tb-hpc:rename',
  changeRuns: 'tb-hpc:change-runs',
  keepLogs: 'tb-hpc:keep-logs',
  exportScalars: 'tb-hpc:export',
  copyLink: 'tb-hpc:copy-link',
  openInBrowser: 'tb-hpc:open-in-browser',
  showLog: 'tb-hpc:show-log'
} as const;

/** The services that the panel, the tabs and the commands share. */
export interface IContext {
  api: ApiClient;
  boards: BoardListModel;
  commands: CommandRegistry;
  trans: TranslationBundle;
  /** Opens a board and shows it. Rejects with the server's refusal. */
  open(request: BoardRequest, side?: Side): Promise<void>;
}
