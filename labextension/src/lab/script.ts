import type { Board } from './api';

/** Text as one word of a shell. */
function quoted(text: string): string {
  return /^[\w/.+=:@,-]*$/.test(text) ? text : `'${text.split("'").join("'\\''")}'`;
}

/** Quote a path for a shell, with `variable` in the place of the job's number. */
function withJobVariable(path: string, job: string, variable: string): string {
  const number = /^\d+$/.test(job) ? `|(?<![0-9A-Za-z])${job}(?![0-9A-Za-z])` : '';
  const parts = path.split(new RegExp(`\\$${variable}${number}`)).map(quoted);
  return parts.reduce((line, part) => {
    // After a variable's name, zsh and tcsh take a colon for the start of a modifier.
    const name = /^[\w:]/.test(part) ? `{${variable}}` : variable;
    return `${line}$${name}${part}`;
  });
}

/**
 * The line for a job script that keeps this board's logs in a folder of `place`, without Jupyter.
 * `program` is the full path of our command, since a job may have any PATH. `variable` is
 * the name of the variable that holds a job's number.
 */
export function keepLine(board: Board, program: string, place: string, variable: string): string {
  const source = withJobVariable(board.logdirs[0] ?? '', board.job ?? '', variable);
  const folder = place.startsWith('~/') ? `~/${quoted(place.slice(2))}` : quoted(place);
  return `exec ${quoted(program)} keep ${source} ${folder}/$${variable} -- python train.py`;
}
