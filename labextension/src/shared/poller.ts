import { lookForNonFinite } from './alarm';
import { noteChange, RESTING_NOTE, shouldRest } from './attention';
import { hasEveryPoint, IBoardStatus, isHalted, isLoading } from './board';
import { overhear, USES } from './listening';
import { showNote } from './note';
import { IRefusal, routeUrl } from './server';
import { IS_IN_TAB } from './sides';

// Times are in milliseconds.
const SHORTEST_INTERVAL = 1000;
const USUAL_INTERVAL = 5000;
const LONGEST_INTERVAL = 30000;
const RECENT_WRITE = 300000;

const ASLEEP_NOTE = 'This board is asleep, so it does not refresh. Click in it to wake it.';
const UNREACHABLE_NOTE =
  'Jupyter cannot be reached, so these charts are not refreshed. Check that it runs, and that ' +
  'you are logged in.';

/** What keeps a page's charts current. */
export interface IFollower {
  /** `restLeft` says how long the next refresh had yet to wait, in milliseconds. */
  follow(board: IBoardStatus): { wasOutdated: boolean; restLeft: number };
}

/**
 * Asks for the board's status while the page can be seen, and hands it to all that depend on it.
 *
 * It asks often while the logs are being read, and ever more rarely while nothing happens.
 */
export class StatusPoller {
  constructor(private _follower: IFollower) {}

  start(): void {
    // An observer also reports at once, which starts the first poll.
    new IntersectionObserver(entries => {
      this._isOnScreen = Boolean(entries.at(-1)?.isIntersecting);
      this._pollSoon();
    }).observe(document.documentElement);
    document.addEventListener('visibilitychange', () => this._pollSoon());
    addEventListener('resize', () => this._pollSoon());
    overhear(USES, () => {
      this._shouldWakeBoard = true;
      if (Date.now() - this._polledAt > USUAL_INTERVAL) {
        this._pollSoon();
      }
    });
  }

  private _pollSoon(): void {
    this._pollAfter(this._polledAt + SHORTEST_INTERVAL - Date.now());
  }

  private _pollAfter(delay: number): void {
    clearTimeout(this._timer);
    this._timer = setTimeout(() => void this._poll(), Math.max(0, delay));
  }

  private async _poll(): Promise<void> {
    const canBeSeen = this._isOnScreen && !document.hidden && innerWidth > 0;
    if (!canBeSeen) {
      return;
    }
    const resume = () => {
      this._shouldWakeBoard = true;
      this._pollAfter(0);
    };
    if (shouldRest(resume)) {
      showNote(RESTING_NOTE);
      return;
    }
    this._polledAt = Date.now();
    try {
      await this._askForStatus();
    } catch {
      showNote(UNREACHABLE_NOTE);
      this._interval = Math.min(this._interval * 2, LONGEST_INTERVAL);
    }
    this._pollAfter(this._interval);
  }

  private async _askForStatus(): Promise<void> {
    const query = this._shouldWakeBoard ? '?active' : '';
    this._shouldWakeBoard = false;
    const response = await fetch(routeUrl(`_hpc/status${query}`));
    const answer: unknown = await response.json();
    if (response.ok) {
      this._follow(answer as IBoardStatus);
    } else if (response.status === 404) {
      location.reload(); // The board was forgotten, as its page will say.
    } else {
      // If too many boards run, this one tries to wake until there is room.
      this._shouldWakeBoard = response.status === 429;
      showNote(`These charts are not refreshed. ${(answer as IRefusal).message}`);
    }
  }

  private _follow(board: IBoardStatus): void {
    if (isHalted(board) || board.waiting) {
      location.reload(); // The server then sends a status page.
      return;
    }
    if (board.revision && board.revision !== this._revision) {
      this._revision = board.revision;
      noteChange();
    }
    const notes = board.state === 'asleep' ? [ASLEEP_NOTE, ...board.warnings] : board.warnings;
    // JupyterLab's tab shows the warnings itself.
    showNote(IS_IN_TAB ? '' : notes.join('\n'));
    const news = new CustomEvent('tb-hpc:status', { bubbles: true, detail: board });
    window.frameElement?.dispatchEvent(news);

    const { wasOutdated, restLeft } = this._follower.follow(board);
    if (board.state === 'running' && !isLoading(board) && hasEveryPoint(board)) {
      lookForNonFinite(board).catch(() => undefined);
    }

    const isWriting = Date.now() - 1000 * (board.last_write ?? 0) < RECENT_WRITE;
    const mayChangeSoon = wasOutdated || isWriting || board.empty || board.unresponsive;
    const interval = mayChangeSoon ? Math.max(restLeft, USUAL_INTERVAL) : this._interval * 2;
    this._interval = isLoading(board) ? SHORTEST_INTERVAL : Math.min(interval, LONGEST_INTERVAL);
  }

  private _isOnScreen = true;
  /** Polling alone does not wake a board or count as activity. Only a person does. */
  private _shouldWakeBoard = false;
  private _revision: string | undefined;
  private _polledAt = 0;
  private _interval = USUAL_INTERVAL;
  private _timer: number | undefined;
}
