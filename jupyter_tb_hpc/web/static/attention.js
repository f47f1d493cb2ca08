// JupyterHub counts every request as activity. So a board that was left open in a browser tab of
// its own must fall silent, or its server is never culled. JupyterLab's page polls regardless.

const PATIENCE = 5 * 60 * 1000;
const TOUCHES = ['pointermove', 'pointerdown', 'keydown', 'wheel', 'focus', 'visibilitychange'];

export const RESTING_NOTE =
  'Nothing has changed for five minutes, so this page has stopped checking. Touch it to go on.';

let lastSign = Date.now();
let wake = null;

/** Something has happened that somebody may be watching. */
export function noteChange() {
  lastSign = Date.now();
}

/** Whether to stop polling. If so, `onTouch` is called once somebody is back. */
export function rests(onTouch) {
  wake = window === top && Date.now() - lastSign > PATIENCE ? onTouch : null;
  return wake !== null;
}

for (const type of TOUCHES) {
  const noteTouch = () => {
    const resume = wake;
    [lastSign, wake] = [Date.now(), null];
    resume?.();
  };
  addEventListener(type, noteTouch, { capture: true, passive: true });
}
