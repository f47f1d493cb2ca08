import type { Board } from './api';

/** Text as one word of a shell. */
function quoted(text: string): string {
  return /^[\w/.+=:@,-]*$/.test(text) ? text : `'${text.split("'").join("'\\''")}'`;
}

/** A path as a shell reads it, with the job's number as the variable that gives it. */
function withJobVariable(path: string, job: string): string {
  const number = /^\d+$/.test(job) ? `|(?<![0-9A-Za-z])${job}(?![0-9A-Za-z])` : '';
  const parts = path.split(new RegExp(`\\$SLURM_JOB_ID${number}`)).map(quoted);
  // After a variable's name, zsh and tcsh take a colon for the start of a modifier.
  return parts.reduce(
    (line, part) => line + (/^[\w:]/.test(part) ? '${SLURM_JOB_ID}' : '$SLURM_JOB_ID') + part
  );
}

/**
 * The line for a job script that keeps this board's logs in a folder of `place`, without Jupyter.
 * `program` is the full path of our command, since a job may have any PATH.
 */
export function keepLine(board: Board, program: string, place: string): string {
  const source = withJobVariable(board.logdirs[0] ?? '', board.job ?? '');
  const folder = place.startsWith('~/') ? `~/${quoted(place.slice(2))}` : quoted(place);
  return `exec ${quoted(program)} keep ${source} ${folder}/$SLURM_JOB_ID -- python train.py`;
}
