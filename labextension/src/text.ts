import type { TranslationBundle } from '@jupyterlab/translation';

import { Board, isActive } from './api';

export function stateText(board: Board, trans: TranslationBundle): string {
  if (board.waiting) {
    return trans.__('Waiting for the job');
  }
  if (board.job_ending && !isActive(board)) {
    return trans.__('Job ended');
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
    failed: trans.__('Failed')
  }[board.state];
}

/** How the board's copy stands, and the look of a state to show that in. */
export function copyText(board: Board, trans: TranslationBundle): [string, string] | null {
  if (board.mirror_state === 'paused' && board.state === 'starting') {
    return [trans.__('Will keep a copy'), 'starting'];
  }
  const texts: Record<string, [string, string]> = {
    copying: [board.mirror ? trans.__('Keeping a copy') : trans.__('Copy is growing'), 'running'],
    paused: [trans.__('Copying paused'), 'failed'],
    complete: [trans.__('Copy complete'), 'running'],
    incomplete: [trans.__('Copy incomplete'), 'failed']
  };
  return texts[board.mirror_state ?? ''] ?? null;
}

export function ageText(seconds: number, trans: TranslationBundle): string {
  if (seconds < 60) {
    return trans.__('%1 s ago', Math.round(seconds));
  }
  return seconds < 7200
    ? trans.__('%1 min ago', Math.floor(seconds / 60))
    : trans.__('%1 h ago', Math.floor(seconds / 3600));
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
