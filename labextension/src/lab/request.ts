import type { TranslationBundle } from '@jupyterlab/translation';

import type { Board, BoardRequest } from './api';

export interface IBoardOptions {
  flags: string;
  environment: string;
}

export const NO_OPTIONS: IBoardOptions = { flags: '', environment: '' };

const QUOTED = /"([^"]*)"|'([^']*)'/g;

/** Adds the options to a request. Flags split at spaces outside quotes, as in a shell. */
export function requestWith(
  request: BoardRequest,
  { flags, environment }: IBoardOptions,
  trans: TranslationBundle
): BoardRequest {
  if (/["']/.test(flags.replace(QUOTED, ''))) {
    throw new Error(trans.__('A quote in the flags is not closed. Close it, or remove it.'));
  }
  const words = flags.match(/(?:[^\s"']|"[^"]*"|'[^']*')+/g) ?? [];
  const args = [...(request.args ?? []), ...words.map(word => word.replace(QUOTED, '$1$2'))];
  return { ...request, args, environment: environment || undefined };
}

/** A board's options, spelled so that `requestWith` gives them back. */
export function optionsOf({ args, environment }: Board): IBoardOptions {
  const quoted = (word: string) =>
    /^[^\s"']+$/.test(word) ? word : `'${word.replace(/'/g, `'"'"'`)}'`;
  return { flags: args.map(quoted).join(' '), environment: environment ?? '' };
}

/** The request for a board like this one on other directories. Those that stay keep their names. */
export function changedRuns(board: Board, logdirs: string[]): BoardRequest {
  const names = logdirs.map(path => board.names[board.logdirs.indexOf(path)] ?? '');
  const inJob = board.job ? { job: board.job, node: board.node } : {};
  return { logdirs, names: names.some(Boolean) ? names : undefined, like: board.id, ...inJob };
}
