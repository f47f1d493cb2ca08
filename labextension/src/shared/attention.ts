// JupyterHub counts every request as activity. So a board that was left open in a browser tab of
// its own must fall silent, or its server is never culled. JupyterLab's page polls regardless.

import { overhear, USES } from './listening';

const REST_AFTER = 5 * 60 * 1000;

export const RESTING_NOTE =
  'Nothing has changed for five minutes, so this page has stopped checking. Touch it to go on.';

let changedAt = Date.now();
let resumePolling: (() => void) | null = null;

/** Notes that something has happened that somebody may be watching. */
export function noteChange(): void {
  changedAt = Date.now();
}

/** Whether to stop polling. If so, `resume` is called once somebody is back. */
export function shouldRest(resume: () => void): boolean {
  const isUnwatched = window === top && Date.now() - changedAt > REST_AFTER;
  resumePolling = isUnwatched ? resume : null;
  return isUnwatched;
}

function noteReturn(): void {
  const resume = resumePolling;
  resumePolling = null;
  noteChange();
  resume?.();
}

overhear([...USES, 'pointermove', 'focus'], noteReturn);
document.addEventListener('visibilitychange', noteReturn);
