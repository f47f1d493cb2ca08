// Starts a snapshot. It has no server, so it sorts, ticks and opens among what the file holds.

import { counted, h, timeText } from '../shared/dom';
import type { IColumn, IDetails, ILook, IRow, ISnapshot, Span } from './data';
import { paperFigure } from './figure';
import { saveAs } from './files';
import { MOST_LINES } from './looks';
import { labelled, setOptions, tickBox } from './menu';
import { IScreenActions, rowOfRun, Screen, useSystemTheme } from './screen';

const ROWS_AT_A_TIME = 100;

class SnapshotPage implements IScreenActions {
  constructor({ views, warnings, look }: ISnapshot) {
    this._look = look ?? { isLog: false, magnified: null };
    this._view = views[0]!;
    this._rows = this._view.rows;
    const tag = h('select', { ariaLabel: 'Tag' });
    setOptions(
      tag,
      views.map((view, index) => [String(index), view.chart.tag]),
      '0'
    );
    tag.onchange = () => {
      this._view = views[tag.selectedIndex]!;
      this._rows = this._view.rows;
      this.zoom(null);
    };
    const useLog = (isLog: boolean) => {
      this._look = { ...this._look, isLog };
      this._draw();
    };
    const saveChart = () => saveAs('runs.svg', 'image/svg+xml', paperFigure(this._screen.drawing!));
    const about = [
      `A snapshot of ${counted(this._view.run_count, 'run')}, from ${timeText(this._view.now, 0)}.`,
      warnings > 0 && `Reading the logs gave ${counted(warnings, 'warning')}, so some may lack.`
    ];
    const controls = h(
      'div',
      { className: 'controls' },
      views.length > 1 && labelled('Tag', tag),
      tickBox('Log scale', this._look.isLog, useLog),
      h('button', { onclick: saveChart }, 'Save the chart as SVG'),
      h('span', { className: 'end quiet contents' }, about.filter(Boolean).join(' '))
    );
    this._screen = new Screen(this, [controls]);
    this._draw();
    this._screen.node.ariaBusy = 'false';
  }

  sort(column: IColumn, isDescending: boolean): void {
    const view = this._view;
    this._rows = view.orders[column.id]![isDescending ? 1 : 0].map(place => view.rows[place]!);
    Object.assign(view, { sorted_by: column.id, is_descending: isDescending });
    this._draw();
  }

  tick(isTicked: boolean, row?: IRow): void {
    for (const each of this._rows.filter(each => !row || each.key === row.key)) {
      each.is_ticked = isTicked;
    }
    this._draw();
  }

  open(row: IRow, isOpen: boolean): void {
    const run = row.runs[0]!;
    if (row.is_setting) {
      this._rows.find(each => each.key === row.key)!.is_open = isOpen;
    } else if (isOpen) {
      this._details.set(run, { sentences: [row.cells.find(cell => cell.badges)?.title ?? ''] });
    } else {
      this._details.delete(run);
    }
    this._draw();
  }

  showMore(): void {
    this._rowLimit += ROWS_AT_A_TIME;
    this._draw();
  }

  zoom(magnified: Span | null): void {
    this._look = { ...this._look, magnified };
    this._draw();
  }

  reveal(run: string): void {
    const place = this._rows.findIndex(row => row.runs.includes(run));
    const row = this._rows[place]!;
    row.is_open = row.is_setting;
    this._rowLimit = Math.max(this._rowLimit, place + 1);
    this.open(rowOfRun(this._view, run)!, true);
    this._screen.reveal(this._view, run);
  }

  private _draw(): void {
    const view = this._view;
    const ticked = this._rows.filter(row => row.is_ticked);
    const lineByKey = new Map(view.chart.lines.map(line => [line.key, line]));
    const lines = ticked.slice(0, MOST_LINES).flatMap(row => lineByKey.get(row.key) ?? []);
    const rows = this._rows.slice(0, this._rowLimit);
    const picture = { ...view, rows, ticked_count: ticked.length, chart: { ...view.chart, lines } };
    this._screen.show(picture, this._look, this._details);
  }

  private _screen: Screen;
  private _view: ISnapshot['views'][number];
  /** Those of the view, in their order on screen. */
  private _rows: IRow[];
  private _rowLimit = ROWS_AT_A_TIME;
  private _look: ILook;
  private _details = new Map<string, IDetails>();
}

useSystemTheme();
new SnapshotPage(JSON.parse(document.getElementById('snapshot')!.textContent) as ISnapshot);
