import type { Board } from './board';
import { h } from './dom';
import { exportCaption, exportLabel, factsOf, IFact } from './facts';
import { formatNumber, hasRange, IStepRange, IView, parseRange, WHOLE_BOARD } from './view';
import { messageOf, Translator } from './wording';

/** What the bar leaves to the tab or page that mounts it. */
interface IBarActions {
  changeView(view: IView): void;
  /** Starts the download. If it rejects, the bar shows the error's message. */
  exportPoints(): Promise<unknown>;
}

const isSameRange = (one: IStepRange, other: IStepRange): boolean =>
  one.from === other.from && one.to === other.to;

/**
 * The line that says what a board did with its points, and lets the user change the view.
 *
 * It is plain DOM, so that both JupyterLab's tab and TensorBoard's page can mount its `node`.
 */
export class PointsBar {
  readonly node = h('div', { className: 'tbhpc-points' });

  constructor(
    private _trans: Translator,
    private _actions: IBarActions
  ) {
    const trans = _trans;
    this.node.setAttribute('role', 'group');
    this.node.setAttribute('aria-label', trans.__('Points shown'));
    this._from.setAttribute('aria-label', trans.__('From step'));
    this._from.placeholder = trans.__('first');
    this._to.setAttribute('aria-label', trans.__('To step'));
    this._to.placeholder = trans.__('last');
    this._apply.append(trans.__('Apply'));
    this._allSteps.append(trans.__('All steps'));
    this._supersededLabel.append(trans.__('Show superseded'));
    this._emptyNote.setAttribute('role', 'status');
    this._problem.setAttribute('role', 'alert');

    const fields = [trans.__('Steps'), this._from, trans.__('to'), this._to];
    const form = h('form', { autocomplete: 'off' }, ...fields, this._apply, this._allSteps);
    this.node.append(form, this._emptyNote, this._facts, this._supersededLabel);
    this.node.append(this._export, this._problem);

    form.onsubmit = event => {
      event.preventDefault();
      this._applyRange();
    };
    form.oninput = () => (this._apply.hidden = false);
    form.onkeydown = event => {
      if (event.key === 'Escape') {
        this._resetFields();
      }
    };
    this._allSteps.onclick = () => this._changeView({ from: null, to: null });
    this._superseded.onchange = () => this._changeView({ superseded: this._superseded.checked });
    this._export.onclick = click => void this._exportPoints(click);
  }

  /** Draws the bar. What the user has typed stays, unless the range has changed. */
  show(board: Board, view: IView, isRangeEmpty: boolean): void {
    const hasNewRange = !isSameRange(view, this._view);
    this._view = view;
    if (hasNewRange) {
      this._resetFields();
    }
    this._allSteps.hidden = !hasRange(view);
    setText(this._emptyNote, isRangeEmpty ? this._trans.__('No points in these steps') : '');
    this._showFacts(factsOf(board, view, this._trans));
    this._superseded.checked = view.superseded;
    this._supersededLabel.hidden = !(
      board.superseded ||
      board.superseded_others ||
      view.superseded
    );
    this._showExportButton();
  }

  private _showFacts(facts: IFact[]): void {
    const spans = facts.map(fact => h('span', { title: fact.detail }, fact.text));
    // Drawing the same facts anew would close a tooltip that is being read.
    if (facts.map(fact => fact.text).join('') !== this._facts.textContent) {
      this._facts.replaceChildren(...spans);
    }
  }

  private _showExportButton(): void {
    const label = exportLabel(this._view, this._trans);
    setText(this._export, this._isExporting ? this._trans.__('Preparing…') : label);
    this._export.title = exportCaption(this._view, this._trans);
    // A button that is really disabled would lose the keyboard's focus.
    this._export.setAttribute('aria-disabled', String(this._isExporting));
  }

  private _resetFields(): void {
    this._from.value = formatNumber(this._view.from);
    this._to.value = formatNumber(this._view.to);
    this._apply.hidden = true;
    this._problem.textContent = '';
  }

  private _applyRange(): void {
    try {
      const range = parseRange(this._from.value, this._to.value, this._trans);
      if (isSameRange(range, this._view)) {
        this._resetFields();
      } else {
        this._changeView(range);
      }
    } catch (error) {
      this._problem.textContent = messageOf(error);
    }
  }

  private _changeView(changes: Partial<IView>): void {
    this._actions.changeView({ ...this._view, ...changes });
  }

  private async _exportPoints(click: MouseEvent): Promise<void> {
    const isSecondOfPair = click.detail > 1;
    if (this._isExporting || isSecondOfPair) {
      return;
    }
    this._problem.textContent = '';
    this._isExporting = true;
    this._showExportButton();
    try {
      await this._actions.exportPoints();
    } catch (error) {
      this._problem.textContent = messageOf(error);
    }
    this._isExporting = false;
    this._showExportButton();
  }

  private _view = WHOLE_BOARD;
  private _isExporting = false;
  private _from = h('input', { type: 'text', name: 'from' });
  private _to = h('input', { type: 'text', name: 'to' });
  private _apply = h('button', { hidden: true });
  private _allSteps = h('button', { type: 'button' });
  private _emptyNote = h('strong');
  private _facts = h('span', { className: 'tbhpc-point-facts' });
  private _superseded = h('input', { type: 'checkbox', autocomplete: 'off' });
  private _supersededLabel = h('label', {}, this._superseded);
  private _export = h('button');
  private _problem = h('span');
}

/** A screen reader would read out a status each time that its text is set. */
function setText(element: HTMLElement, text: string): void {
  if (element.textContent !== text) {
    element.textContent = text;
  }
}
