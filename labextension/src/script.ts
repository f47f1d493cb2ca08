import type { Board } from './api';

export const USUAL_PLACE = '~/tensorboard-logs';

/** A path as a shell reads it, with the job's number as the variable that gives it. */
function forScript(path: string, job: string): string {
  const number = /^\d+$/.test(job) ? `|(?<![0-9A-Za-z])${job}(?![0-9A-Za-z])` : '';
  const parts = path.split(new RegExp(`\\$SLURM_JOB_ID${number}`));
  const quoted = parts.map(part =>
    /^[\w/.+=:@,-]*$/.test(part) ? part : `'${part.split("'").join("'\\''")}'`
  );
  return quoted.reduce(
    (line, part) => line + (/^\w/.test(part) ? '${SLURM_JOB_ID}' : '$SLURM_JOB_ID') + part
  );
}

/** The line for a job script that keeps this board's logs without Jupyter. */
export function keepLine(board: Board): string {
  const source = forScript(board.logdirs[0] ?? '', board.job ?? '');
  return `exec jupyter tb-hpc keep ${source} ${USUAL_PLACE}/$SLURM_JOB_ID -- python train.py`;
}
