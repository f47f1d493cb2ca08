import { IBoardStatus, isLoading } from '../shared/board';
import { h } from '../shared/dom';
import * as answers from './answers';
import { partsInSight } from './cards';
import { renewPage } from './renewal';
import { placeBesideReload, pressReload } from './tensorboard';
import { holdsSomething, isBeingTouched } from './touches';

// Reloading fetches every open chart whole, so a page with much data rests longer in between.
const BYTES_PER_SECOND = 8000;
// Times are in milliseconds.
const LONGEST_REST = 120000;
// During a long load, redrawing at every poll would slow the load itself.
const REST_WHILE_LOADING = 5000;
// TensorBoard's first fetch is taken to have seen logs that were read this long before we began.
const FIRST_FETCH_MARGIN = 300;

/** The pause button in each mode. Holding means that new data would undo what the user has set. */
const PAUSE_BUTTON = {
  refreshing: { textContent: 'Pause', title: 'Stop refreshing while you look' },
  holding: {
    textContent: 'Show new data',
    title: 'It waits, since it would reset a slider or a menu'
  },
  paused: { textContent: 'Resume', title: 'Refreshing is paused' }
};
type Mode = keyof typeof PAUSE_BUTTON;

/**
 * Keeps TensorBoard's page current, which by itself fetches its data only once.
 *
 * It presses TensorBoard's reload button when the logs have a new revision, when a request has
 * failed, or when a card or dashboard comes into sight that the last reload left out. If the page
 * is beyond repair (see answers.ts), it loads the whole page again, with the same view.
 */
export class Refresher {
  constructor(isPaused: boolean) {
    this._mode = isPaused ? 'paused' : 'refreshing';
    this._pauseButton.onclick = () => this._togglePause();
    addEventListener('tb-hpc:reload', event => {
      this._isReloadByUser = event.detail.isByUser;
      this._reloadedParts = new Set(partsInSight());
      answers.forgetFailures();
    });
    new PerformanceObserver(list => {
      for (const entry of list.getEntries() as PerformanceResourceTiming[]) {
        if (entry.initiatorType === 'xmlhttprequest') {
          this._bytesSinceReload += entry.encodedBodySize;
        }
      }
    }).observe({ type: 'resource', buffered: true });
  }

  /** Reloads the data if that is due. */
  follow(board: IBoardStatus): { wasOutdated: boolean; restLeft: number } {
    this._latestRevision = board.revision ?? this._latestRevision;
    this._creditFirstFetch(board);
    this._isReloadByUser &&= answers.isFetching();
    this._showsWholeLogs &&= !board.unresponsive;

    const wasOutdated = this._isOutdated(board);
    if (this._mode !== 'paused') {
      this._mode = wasOutdated && holdsSomething() ? 'holding' : 'refreshing';
    }
    this._showPauseButton();

    const restLeft = this._reloadedAt + this._restBetweenReloads(board) - Date.now();
    if (wasOutdated && restLeft <= 0 && this._mayChangePage() && !this._isCatchingUp(board)) {
      this._reload(!isLoading(board) && !board.unresponsive);
    }
    return { wasOutdated, restLeft };
  }

  /** A reload that breaks the page is followed by a new page at once, not at the next poll. */
  renewAfterLoss(): void {
    const isPaused = this._mode === 'paused';
    const isLeftAlone = !isPaused && !holdsSomething() && !isBeingTouched();
    if (this._isReloadByUser || isLeftAlone) {
      renewPage(isPaused);
    }
  }

  /** Whether new data may be drawn now, without disturbing the user. */
  private _mayChangePage(): boolean {
    return this._mode === 'refreshing' && !isBeingTouched();
  }

  /** TensorBoard's own first fetch has seen everything, if the logs were read before it. */
  private _creditFirstFetch(board: IBoardStatus): void {
    const changedAt = Date.now() - 1000 * (board.unchanged_for ?? 0);
    const wasReadBefore = !isLoading(board) && changedAt < this._startedAt - FIRST_FETCH_MARGIN;
    if (wasReadBefore && this._shownRevision === undefined) {
      this._shownRevision = board.revision;
      this._showsWholeLogs = true;
    }
  }

  /** Whether the page may show something else than a new one would. */
  private _isOutdated(board: IBoardStatus): boolean {
    if (!board.revision) {
      return false;
    }
    const wasLeftOut = (part: Element) => this._reloadedParts?.has(part) === false;
    return (
      board.revision !== this._shownRevision ||
      answers.isBeyondRepair() ||
      answers.hasFailed() ||
      partsInSight().some(wasLeftOut)
    );
  }

  /** A restarted worker knows only some of the runs at first, which would pass for a loss. */
  private _isCatchingUp(board: IBoardStatus): boolean {
    const hasNewWorker = this._shownRevision?.startsWith(`${board.pid}:`) === false;
    return hasNewWorker && isLoading(board);
  }

  private _restBetweenReloads(board: IBoardStatus): number {
    if (this._showsWholeLogs) {
      return Math.min((1000 * this._bytesSinceReload) / BYTES_PER_SECOND, LONGEST_REST);
    }
    return isLoading(board) ? REST_WHILE_LOADING : 0;
  }

  private _reload(getsWholeLogs: boolean): void {
    if (answers.isBeyondRepair()) {
      renewPage(false);
    } else if (!answers.isFetching() && pressReload()) {
      this._shownRevision = this._latestRevision;
      this._showsWholeLogs = getsWholeLogs;
      this._reloadedAt = Date.now();
      this._bytesSinceReload = 0;
    }
  }

  private _togglePause(): void {
    if (this._mode === 'refreshing') {
      this._mode = 'paused';
    } else {
      this._mode = 'refreshing';
      this._reload(this._showsWholeLogs);
      this._isReloadByUser = true;
    }
    this._showPauseButton();
  }

  private _showPauseButton(): void {
    Object.assign(this._pauseButton, PAUSE_BUTTON[this._mode]);
    this._pauseButton.toggleAttribute('data-holding', this._mode !== 'refreshing');
    placeBesideReload(this._pauseButton);
  }

  private _mode: Mode;
  private _pauseButton = h('button', { id: 'tb-hpc-pause' });
  private _startedAt = Date.now();
  private _latestRevision: string | undefined;
  private _shownRevision: string | undefined;
  /** Whether the charts were fetched after the worker had read all of the logs. */
  private _showsWholeLogs = false;
  private _reloadedAt = Date.now();
  private _bytesSinceReload = 0;
  /** The dashboard and cards that the last reload fetched, if there was one. */
  private _reloadedParts: Set<Element> | undefined;
  /** Whether the user asked for the reload that is under way. */
  private _isReloadByUser = false;
}
