import { IBoardStatus, isLoading } from '../shared/board';
import type { IFollower } from '../shared/poller';
import { IChoices, rearranges } from './choices';
import type { IDetails, IView } from './data';

const FIRST_ROWS = 30;
const MORE_ROWS = 100;

/** What the worker is asked. portable/overview/question.py reads it. */
export interface IQuestion extends IChoices {
  rowLimit: number;
  /** A run that must be among the rows. */
  revealed?: string;
  /** What is on screen. New data is fitted into it, so that nothing moves under the user. */
  kept?: { rows: string[]; keys: string[]; isGrouped: boolean };
  isFirst: boolean;
}

export interface IListener {
  onChoices(choices: IChoices): void;
  onBusy(): void;
  /** `details` has those of the open runs. `revealed` is a run that was asked for just now. */
  onView(view: IView, details: Map<string, IDetails>, revealed?: string): void;
  onError(error: unknown): void;
}

type Ask = <Answer>(route: string, question: object) => Promise<Answer>;

/**
 * Owns the user's choices, and keeps the view that answers them current.
 *
 * One question is under way at a time. An answer that a newer choice has overtaken is dropped.
 */
export class Session implements IFollower {
  constructor(
    public choices: IChoices,
    private _ask: Ask,
    private _listener: IListener
  ) {}

  get question(): IQuestion {
    const { _rowLimit: rowLimit, _revealed: revealed, _kept: kept, _isFirst: isFirst } = this;
    return { ...this.choices, rowLimit, revealed, kept, isFirst };
  }

  choose(changes: Partial<IChoices>): void {
    this.choices = { ...this.choices, ...changes };
    this._listener.onChoices(this.choices);
    if (rearranges(changes)) {
      this.rearrange();
    } else {
      this.update();
    }
  }

  /** Lets rows and columns take the places that they would have on a fresh page. */
  rearrange(): void {
    this._kept = undefined;
    this._rowLimit = FIRST_ROWS;
    this.update();
  }

  showMore(): void {
    this._rowLimit += MORE_ROWS;
    this.update();
  }

  openDetails(run: string, isOpen: boolean): void {
    this._openRuns[isOpen ? 'add' : 'delete'](run);
    this.update();
  }

  /** Opens a run's setting and details, however far down the table they are. */
  reveal(run: string): void {
    this._revealed = run;
    this._openRuns.add(run);
    this.choose({ opened: [...new Set([...this.choices.opened, run])] });
  }

  /** Asks again, after something that the user did. */
  update(): void {
    this._isOvertaken = true;
    this._listener.onBusy();
    void this._askUntilCurrent();
  }

  follow(board: IBoardStatus): { wasOutdated: boolean; restLeft: number } {
    const wasOutdated = board.revision !== this._revision || Date.now() >= this._dueAt;
    // A question would wake a sleeping board.
    if (wasOutdated && board.state === 'running' && !this._isAsking) {
      this._revision = isLoading(board) ? undefined : board.revision;
      void this._askUntilCurrent();
    }
    return { wasOutdated, restLeft: 0 };
  }

  private async _askUntilCurrent(): Promise<void> {
    if (this._isAsking) {
      return;
    }
    this._isAsking = true;
    do {
      this._isOvertaken = false;
      try {
        const question = this.question;
        const view = await this._ask<IView>('runs/view', question);
        const details = await this._detailsIn(view, question);
        if (!this._isOvertaken) {
          this._take(view, details);
        }
      } catch (error) {
        this._dueAt = 0;
        this._listener.onError(error);
      }
    } while (this._isOvertaken);
    this._isAsking = false;
  }

  private async _detailsIn(view: IView, question: IQuestion): Promise<Map<string, IDetails>> {
    const details = new Map<string, IDetails>();
    for (const run of view.rows.flatMap(row => row.runs).filter(run => this._openRuns.has(run))) {
      details.set(run, await this._ask('runs/details', { ...question, run }));
    }
    return details;
  }

  private _take(view: IView, details: Map<string, IDetails>): void {
    this._isFirst = false;
    this._dueAt = view.is_loading ? 0 : Date.now() + 1000 * (view.holds_for ?? Infinity);
    this._rowLimit = Math.max(this._rowLimit, view.rows.length);
    // Until all is read, what is on screen is not worth keeping in place.
    const isSettled = !view.is_loading && view.rows.length > 0;
    const rows = view.rows.map(row => row.key);
    const arrangement = { rows, keys: view.options.shown_keys, isGrouped: view.is_grouped };
    this._kept = isSettled ? arrangement : undefined;
    const [ranked] = view.options.criteria;
    if (isSettled && ranked && !this.choices.tags.length) {
      this.choices = { ...this.choices, tags: [ranked.tag], isTagOurs: true };
      this._listener.onChoices(this.choices);
    }
    const revealed = view.is_loading ? undefined : this._revealed;
    if (revealed !== undefined) {
      this._revealed = undefined;
    }
    this._listener.onView(view, details, revealed);
  }

  private _rowLimit = FIRST_ROWS;
  private _kept: IQuestion['kept'];
  private _revealed: string | undefined;
  private _openRuns = new Set<string>();
  private _isFirst = true;
  private _isAsking = false;
  private _isOvertaken = false;
  /** The board's revision that the view is known to have seen. */
  private _revision: string | undefined;
  /** When the view is out of date even though nothing is logged, since a run can fall quiet. */
  private _dueAt = 0;
}
