// Runs in the server's status.html: follows the board's state, and works the buttons.

import type { Board } from '../shared/board';
import { RESTING_NOTE, shouldRest } from '../shared/attention';
import { BOARD_URL, IRefusal, NO_ANSWER, routeUrl } from '../shared/server';
import { followTheme, wantsDark } from '../shared/theme';

const STARTING_INTERVAL = 500;
const USUAL_INTERVAL = 5000;

const root = document.documentElement;
// The page was written for these states of the board and its copy. Either may be empty.
const { state: shownState, copy: shownCopyState } = root.dataset;

function showText(id: string, text: string): void {
  document.getElementById(id)?.replaceChildren(text);
}

async function poll(): Promise<void> {
  const isResting = shouldRest(() => void poll());
  showText('resting', isResting ? RESTING_NOTE : '');
  if (isResting) {
    return;
  }
  const canBeSeen = !document.hidden && innerWidth > 0;
  // The request fails while Jupyter restarts, and the next one may succeed.
  if (canBeSeen && (await followStatus().catch(() => 'current')) === 'outdated') {
    location.reload();
  } else {
    setTimeout(() => void poll(), shownState === 'starting' ? STARTING_INTERVAL : USUAL_INTERVAL);
  }
}

/** Shows the board's latest message, unless the whole page is outdated. */
async function followStatus(): Promise<'current' | 'outdated'> {
  // A board that was refused is asked for again, or it would never get its turn.
  const wasRefused = shownState === 'refused';
  const response = await fetch(routeUrl(wasRefused ? '_hpc/status?retry' : '_hpc/status'));
  const answer = (await response.json()) as Partial<Board & IRefusal>;
  // A stopped board's last copy, or another server's, ends a while after the board does.
  const hasCopyChanged = Boolean(shownCopyState) && answer.mirror_state !== shownCopyState;
  const hasChanged = response.ok && (answer.state !== shownState || hasCopyChanged);
  const wasForgotten = response.status === 404 && !wasRefused;
  if (hasChanged || wasForgotten) {
    return 'outdated';
  }
  const message = answer.waiting ?? answer.message;
  if (message) {
    showText('message', message);
  }
  return 'current';
}

async function startBoard(): Promise<void> {
  try {
    const response = await fetch(routeUrl('_hpc/start'), { method: 'POST' });
    const answer = (await response.json()) as Board & IRefusal;
    if (!response.ok) {
      showText('problem', answer.message);
    } else if (new URL(answer.url, BOARD_URL).href === BOARD_URL.href) {
      location.reload();
    } else {
      location.replace(answer.url + location.search);
    }
  } catch {
    showText('problem', NO_ANSWER);
  }
}

/**
 * A Jupyter around this frame shows the options itself, and cancels the event to say so.
 * Otherwise the link loads a Jupyter that does.
 */
function askForOptions(this: HTMLElement, click: MouseEvent): void {
  const boardId = Number(this.dataset.id);
  const request = new CustomEvent('tb-hpc:options', { detail: boardId, cancelable: true });
  window.frameElement?.ownerDocument.defaultView?.dispatchEvent(request);
  if (request.defaultPrevented) {
    click.preventDefault();
  }
}

const useTheme = (isDark: boolean) => root.classList.toggle('dark', isDark);
useTheme(wantsDark() ?? matchMedia('(prefers-color-scheme: dark)').matches);
followTheme(useTheme);
root.classList.toggle('framed', window !== parent && shownState !== '');
document.querySelector('button')?.addEventListener('click', () => void startBoard());
document.getElementById('options')?.addEventListener('click', askForOptions);
if (shownState) {
  setTimeout(() => void poll(), shownState === 'starting' ? 0 : USUAL_INTERVAL);
}
