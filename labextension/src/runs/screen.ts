import style from '../../style/runs.css';
import { counted, h } from '../shared/dom';
import { badgeOf } from './cells';
import { Chart } from './chart';
import type { IDetails, ILook, IPicture, IRow, Span } from './data';
import type { IDrawing } from './figure';
import { Looks } from './looks';
import { ITableActions, Table } from './table';

export interface IScreenActions extends ITableActions {
  zoom(span: Span | null): void;
  /** Points out the run with this name. */
  reveal(run: string): void;
}

export function useTheme(isDark: boolean): void {
  document.documentElement.classList.toggle('dark', isDark);
}

/** Follows the theme of the user's system. */
export function useSystemTheme(): void {
  const dark = matchMedia('(prefers-color-scheme: dark)');
  dark.addEventListener('change', () => useTheme(dark.matches));
  useTheme(dark.matches);
}

/**
 * The answer, the chart and the table, for a board's page or a snapshot.
 *
 * The answer and the chart share a fixed height, so the table stays where it is.
 */
export class Screen {
  readonly node = h('main', { ariaBusy: 'true' });
  /** What the chart shows, if anything yet. */
  drawing: IDrawing | undefined;

  constructor(
    private _actions: IScreenActions,
    aboveAnswer: HTMLElement[],
    aboveTable: HTMLElement[] = []
  ) {
    this._chart = new Chart(span => _actions.zoom(span));
    this._table = new Table(_actions, key => this._chart.highlight(key));
    const result = h('section', {}, this._answer, this._chart.node);
    this.node.append(...aboveAnswer, result, ...aboveTable, this._table.node);
    document.head.append(h('style', {}, style));
    document.body.append(this.node);
  }

  /** `remarks` come before the headline's own. */
  show(picture: IPicture, look: ILook, details: Map<string, IDetails>, remarks: string[] = []) {
    const { chart } = picture;
    const looks = this._looks.of(chart.lines.map(line => line.key));
    this._showAnswer(picture, remarks);
    this._table.show(picture, looks, details);
    this.drawing = { chart, look, looks };
    this._chart.show(this.drawing, picture.ticked_count);
  }

  /** Brings a run's row into sight, if the picture has it. */
  reveal(picture: IPicture, run: string): void {
    const row = rowOfRun(picture, run);
    if (row) {
      this._table.reveal(row);
    }
  }

  private _showAnswer({ headline, trouble }: IPicture, firstRemarks: string[]): void {
    const remarks = [...firstRemarks, ...headline.remarks].join(' ');
    const shown = JSON.stringify([headline, trouble, remarks]);
    if (shown === this._shownAnswer) {
      return;
    }
    this._shownAnswer = shown;
    const named = trouble.named.map(each => {
      const onclick = () => this._actions.reveal(each.run);
      return h('span', {}, h('button', { onclick }, each.label), ' ', badgeOf(each));
    });
    const unnamed = trouble.count - named.length;
    this._answer.replaceChildren(
      h('p', { className: 'best' }, headline.lead, h('strong', {}, headline.name), headline.rest),
      h('p', { className: 'remarks' }, remarks),
      h(
        'p',
        { className: 'trouble' },
        ...named,
        unnamed > 0 && `and ${counted(unnamed, 'more run')} in trouble`
      )
    );
  }

  private _answer = h('header');
  private _shownAnswer = '';
  private _chart: Chart;
  private _table: Table;
  private _looks = new Looks();
}

export function rowOfRun(picture: IPicture, run: string): IRow | undefined {
  const rows = picture.rows.flatMap(row => (row.is_setting ? row.members : [row]));
  return rows.find(row => row.runs[0] === run);
}
