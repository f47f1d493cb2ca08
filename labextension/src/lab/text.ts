import type { TranslationBundle } from '@jupyterlab/translation';

import { Board, isActive, Logdir } from './api';

// A copy's state counts as current for this many seconds. A quiet board's page asks every 30.
const FRESH_COPY_STATE = 40;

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

/** Words for how the board's copy stands, and the state whose colour their badge gets. */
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
  const [text, look] = texts[board.mirror_state ?? ''] ?? [];
  if (!text || !look) {
    return null;
  }
  const age = board.mirror_age ?? 0;
  if (age <= FRESH_COPY_STATE) {
    return [text, look];
  }
  const pastText = board.mirror_state === 'copying' ? trans.__('Copy was growing') : `${text},`;
  return [`${pastText} ${ageText(age, trans)}`, 'asleep'];
}

export function ageText(seconds: number, trans: TranslationBundle): string {
  if (seconds < 60) {
    return trans.__('%1 s ago', Math.round(seconds));
  }
  return seconds < 7200
    ? trans.__('%1 min ago', Math.floor(seconds / 60))
    : trans.__('%1 h ago', Math.floor(seconds / 3600));
}

/** The memory and processor time that the board's worker uses, or '' if it has none. */
export function costText(board: Board, trans: TranslationBundle): string {
  if (!board.memory_bytes) {
    return '';
  }
  const megabytes = Math.round(board.memory_bytes / 2 ** 20);
  return trans.__('%1 MB · %2% CPU', megabytes, Math.round(board.cpu_percent ?? 0));
}

/**
 * Counts the folders of trainings, each with its `train` and other subfolders. They are not called
 * runs, since only reading the logs tells how many runs a folder holds.
 */
export function countText({ runs, trainings, partial }: Logdir, trans: TranslationBundle): string {
  if (!runs) {
    return trans.__('traces');
  }
  return partial
    ? trans.__('%1+ folders', trainings)
    : trans._n('%1 folder', '%1 folders', trainings);
}

/** The tooltip that explains `countText`. */
export function countCaption(logdir: Logdir, trans: TranslationBundle): string {
  return [
    trans.__('Each is the folder of a training, with its subfolders such as train and validation.'),
    logdir.partial && trans.__('Part of this folder was not searched, so there may be more.')
  ]
    .filter(Boolean)
    .join(' ');
}

/** A path's last name, with its parent if it is one that every project uses. */
export function nameOf(path: string): string {
  const parts = path.split('/').filter(Boolean);
  const isGeneric = /(logs?|runs|results|outputs?|tb|tensorboard)$/i.test(path);
  return parts.slice(isGeneric ? -2 : -1).join('/') || path;
}

/** For each path, the shortest ending that no other has. */
export function shortNames(paths: string[]): string[] {
  const endings = paths.map(path => {
    const parts = path.split('/').filter(Boolean);
    return parts.map((_, index) => parts.slice(-index - 1).join('/'));
  });
  const uses = new Map<string, number>();
  for (const ending of endings.flat()) {
    uses.set(ending, (uses.get(ending) ?? 0) + 1);
  }
  return paths.map((path, index) => {
    const isEnough = (ending: string) => uses.get(ending) === 1 && ending.endsWith(nameOf(path));
    return endings[index]?.find(isEnough) ?? path;
  });
}
