import type { TranslationBundle } from '@jupyterlab/translation';

import type { BoardRequest } from './api';

export interface IBoardOptions {
  flags: string;
  environment: string;
}

const QUOTED = /"([^"]*)"|'([^']*)'/g;

/** Add the options to a request. Flags split at spaces outside quotes, as in a shell. */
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
