import { Poll } from '@lumino/polling';
import { Signal } from '@lumino/signaling';

import { ApiClient, Board, isActive } from './api';

const BUSY_INTERVAL = 700;
const CALM_INTERVAL = 4000;
const IDLE_INTERVAL = 15000;

/**
 * Owns the front end's one copy of the list of boards.
 *
 * It polls only while something watches. An older answer never replaces a newer one, and a failed
 * request sets `error` and keeps the list.
 */
export class BoardListModel {
  all: Board[] = [];
  /** How many saved boards are not in `all`. */
  older = 0;
  warnings: string[] = [];
  error: unknown = null;
  readonly changed = new Signal<this, void>(this);

  constructor(readonly api: ApiClient) {}

  get(id: number): Board | undefined {
    return this.all.find(board => board.id === id);
  }

  /** Keeps the list current until the returned function is called. */
  watch(): () => void {
    this._watchers += 1;
    if (this._watchers === 1) {
      void this._poll.start();
    }
    return () => {
      this._watchers -= 1;
      if (this._watchers === 0) {
        void this._poll.stop();
      }
    };
  }

  /** Fetches the list now. It never rejects; a failure is left in `error`. */
  async refresh(): Promise<void> {
    await this._fetch().catch(() => undefined);
    if (this._watchers > 0) {
      await this._poll.schedule({ interval: this._poll.frequency.interval });
    }
  }

  /** Puts a board first in the list. A refusal is ignored, since the board opens all the same. */
  async touch(id: number): Promise<void> {
    await this.api.touch(id).catch(() => undefined);
    await this.refresh();
  }

  private async _fetch(): Promise<void> {
    this._requestCount += 1;
    const requestNumber = this._requestCount;
    try {
      const { boards, older, warnings } = await this.api.boards();
      // An answer that was overtaken by a later one would turn the clock back.
      if (requestNumber > this._shownRequest) {
        this._shownRequest = requestNumber;
        this.error = null;
        this.all = boards;
        this.warnings = warnings;
        this.older = older;
      }
    } catch (error) {
      this.error = error;
      throw error;
    } finally {
      this._poll.frequency = { ...this._poll.frequency, interval: this._interval() };
      this.changed.emit();
    }
  }

  private _interval(): number {
    const isBusy = (board: Board) =>
      (board.state === 'starting' && !board.waiting) || board.progress;
    if (this.all.some(isBusy)) {
      return BUSY_INTERVAL;
    }
    return this.all.some(isActive) ? CALM_INTERVAL : IDLE_INTERVAL;
  }

  private _watchers = 0;
  private _requestCount = 0;
  private _shownRequest = 0;
  private _poll = new Poll({
    auto: false,
    name: 'jupyter-tb-hpc:boards',
    factory: () => this._fetch(),
    frequency: { interval: CALM_INTERVAL, backoff: true, max: 60000 },
    standby: 'when-hidden'
  });
}
