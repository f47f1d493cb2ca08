import type { TranslationBundle } from '@jupyterlab/translation';

import type { Board } from './api';

export function stateText(board: Board, trans: TranslationBundle): string {
  if (board.waiting) {
    return trans.__('Waiting for the job');
  }
  if (board.unresponsive) {
    return trans.__('Not answering');
  }
  if (board.progress) {
    const { bytes, bytes_read } = board.progress;
    return bytes
      ? trans.__('Loading %1%', Math.min(99, Math.floor((100 * bytes_read) / bytes)))
      : trans.__('Looking for runs');
  }
  return {
    starting: trans.__('Starting'),
    running: trans.__('Running'),
    asleep: trans.__('Asleep'),
    stopped: trans.__('Stopped'),
    failed: board.job_ending ? trans.__('Job ended') : trans.__('Failed')
  }[board.state];
}

export function costText(board: Board, trans: TranslationBundle): string {
  if (!board.memory_bytes) {
    return '';
  }
  const megabytes = Math.round(board.memory_bytes / 2 ** 20);
  return trans.__('%1 MB · %2% CPU', megabytes, Math.round(board.cpu_percent ?? 0));
}

/** A path's last name, with its parent if it is one that every project uses. */
export function nameOf(path: string): string {
  const parts = path.split('/').filter(Boolean);
  const isGeneric = /(logs?|runs|results|outputs?|tb|tensorboard)$/i.test(path);
  return parts.slice(isGeneric ? -2 : -1).join('/') || path;
}
