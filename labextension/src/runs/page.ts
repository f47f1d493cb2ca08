import { h } from '../shared/dom';
import { messageOf } from '../shared/wording';
import { IChoices, withItems } from './choices';
import { ask } from './client';
import type { IDetails, IRow, IView, Span } from './data';
import { exportControls } from './exports';
import { RankingBar } from './ranking-bar';
import { IScreenActions, Screen } from './screen';
import { IListener, Session } from './session';
import { TableBar } from './table-bar';

const LOADING = 'The logs are still being read, so all this may change.';

/** The Runs page of a board. It joins the screen and the controls to the session. */
export class RunsPage implements IListener, IScreenActions {
  readonly session: Session;

  constructor(
    choices: IChoices,
    readonly onChoices: (choices: IChoices) => void,
    linkToTensorBoard: HTMLElement | null
  ) {
    const session = (this.session = new Session(choices, ask, this));
    const choose = (changes: Partial<IChoices>) => this._choose(changes);
    const complain = (error: unknown) => this.onError(error);
    this._rankingBar = new RankingBar(choose);
    this._tableBar = new TableBar({
      choose,
      unhide: ids => void this._setHidden(ids, false),
      rearrange: () => session.rearrange()
    });
    const drawing = () => this._screen.drawing!;
    const exports = exportControls({ question: () => session.question, drawing, complain });
    exports.append(linkToTensorBoard ?? '');
    this._rankingBar.node.append(exports);
    const top = [this._problem, this._rankingBar.node];
    this._screen = new Screen(this, top, [this._tableBar.node]);
    this._screen.node.classList.add('waiting');
    // A row that is drawn anew between a press and its release would lose the click.
    addEventListener('pointerdown', ({ target }) => {
      this._isPressed = target instanceof Element && target.closest('.table, header') !== null;
    });
    for (const type of ['pointerup', 'pointercancel', 'contextmenu', 'blur']) {
      addEventListener(type, () => setTimeout(() => this._release()));
    }
  }

  onBusy(): void {
    this._screen.node.ariaBusy = 'true';
    this._drawLater = undefined;
  }

  onView(view: IView, details: Map<string, IDetails>, revealed?: string): void {
    if (this._isPressed) {
      this._drawLater = () => this.onView(view, details, revealed);
      return;
    }
    const { choices } = this.session;
    const look = { isLog: choices.isLog, magnified: this._magnified };
    this._problem.textContent = '';
    this._screen.node.classList.remove('waiting', 'outdated');
    this._rankingBar.show(view.options, choices, view.chart.tag);
    this._tableBar.show(view, choices);
    this._screen.show(view, look, details, view.is_loading ? [LOADING] : []);
    if (revealed !== undefined) {
      this._screen.reveal(view, revealed);
    }
    this._screen.node.ariaBusy = String(view.is_loading);
  }

  onError(error: unknown): void {
    this._problem.textContent = messageOf(error);
    // Or the old figures would pass for those that the controls now name.
    this._screen.node.classList.toggle('outdated', this._screen.node.ariaBusy === 'true');
  }

  sort(column: { id: string; starts_high: boolean }, isDescending: boolean): void {
    this._choose({ sortBy: column.id, isReversed: isDescending !== column.starts_high });
  }

  tick(isTicked: boolean, row?: IRow): void {
    const { ticksAll, exceptions } = this.session.choices;
    this._choose(
      row
        ? { exceptions: withItems(exceptions, row.runs, isTicked !== ticksAll) }
        : { ticksAll: isTicked, exceptions: [] }
    );
  }

  open(row: IRow, isOpen: boolean): void {
    if (row.is_setting) {
      this._choose({ opened: withItems(this.session.choices.opened, row.runs, isOpen) });
    } else {
      this.session.openDetails(row.runs[0]!, isOpen);
    }
  }

  showMore(): void {
    this.session.showMore();
  }

  hide = (row: IRow): void => void this._setHidden(row.ids, true);

  reveal(run: string): void {
    this.session.reveal(run);
  }

  /** Along steps, a zoom is the range that the ranking follows. Other axes are only magnified. */
  zoom(span: Span | null): void {
    if (this._screen.drawing?.chart.axis === 'step') {
      this._choose({ from: span && Math.floor(span[0]), to: span && Math.ceil(span[1]) });
    } else {
      this._magnified = span;
      this.session.update();
    }
  }

  private _choose(changes: Partial<IChoices>): void {
    if ('xAxis' in changes || 'from' in changes) {
      this._magnified = null;
    }
    this.session.choose(changes);
  }

  private async _setHidden(ids: string[], isHidden: boolean): Promise<void> {
    try {
      await ask('hide', { ids, isHidden });
      this.session[isHidden ? 'update' : 'rearrange']();
    } catch (error) {
      this.onError(error);
    }
  }

  private _release(): void {
    const draw = this._drawLater;
    this._isPressed = false;
    this._drawLater = undefined;
    draw?.();
  }

  private _screen: Screen;
  private _rankingBar: RankingBar;
  private _tableBar: TableBar;
  private _problem = h('p', { role: 'alert' });
  private _magnified: Span | null = null;
  private _isPressed = false;
  private _drawLater: (() => void) | undefined;
}
