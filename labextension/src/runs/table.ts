import { Goal, IChoices, tickTest, withTicked } from './choices';
import { IBand, IConfigSource, ITable, own, Row } from './data';
import { detailsOf } from './details';
import { h, shortNumber, svg, timeText } from '../shared/dom';
import { Cell, dotted, sorted } from './rows';

const PAGE = 100;
const FATES = ['diverged', 'failed', 'stalled', 'running', 'unknown', 'finished'];

interface IColumn {
  id: string;
  label: string;
  /** Without it, the column cannot be sorted by. */
  cellOf?: (row: Row) => Cell;
  startsHigh?: boolean;
  draw(row: Row): HTMLElement;
}

export interface ITableView {
  table: ITable;
  /** Those that the filter lets through. */
  rows: Row[];
  choices: IChoices;
  goalOf(tag: string): Goal;
  colors: Map<string, string>;
}

export function fateBadge({ fate, guessed, reason }: Row): HTMLElement {
  const text = guessed && fate !== 'unknown' ? `probably ${fate}` : fate;
  return h('span', { className: `status ${fate}`, title: reason }, text);
}

/** Such as "lowest val/loss" or "highest final reward". */
export function scoreLabel(table: ITable, tag: string, goal: Goal): string {
  const by = own(table.criteria, tag)?.by ?? 'best';
  return [goal === 'min' ? 'lowest' : 'highest', by !== 'best' && by, tag]
    .filter(Boolean)
    .join(' ');
}

function figure(value: Cell, more = ''): HTMLElement {
  const isNumber = typeof value === 'number';
  const text = isNumber ? shortNumber(value) : String(value ?? '');
  return h('td', { className: isNumber ? 'number' : '', title: text && `${value}${more}` }, text);
}

function sparkline(band: IBand | undefined, color = 'currentColor'): HTMLElement {
  const points = (band?.step ?? []).flatMap((step, index) => {
    const mean = band!.mean[index] ?? null;
    const low = band!.low?.[index] ?? mean;
    const high = band!.high?.[index] ?? mean;
    return mean === null ? [] : [{ step, mean, low: low!, high: high! }];
  });
  const first = band?.step[0] ?? 0;
  const last = band?.step.at(-1) ?? 0;
  const bottom = Math.min(...points.map(p => p.low));
  const top = Math.max(...points.map(p => p.high));
  const path = (side: 'mean' | 'low' | 'high') =>
    points.map(
      p =>
        `${1 + (78 * (p.step - first)) / (last - first || 1)},${17 - (16 * (p[side] - bottom)) / (top - bottom || 1)}`
    );
  const shapes = [
    svg('polygon', { points: [...path('low'), ...path('high').reverse()].join(' '), fill: color }),
    svg('polyline', { points: path('mean').join(' '), stroke: color })
  ];
  return h('td', {}, svg('svg', { class: 'spark', 'aria-hidden': 'true' }, ...shapes));
}

function columnsOf(view: ITableView, opener: (row: Row) => HTMLElement): IColumn[] {
  const { table, colors } = view;
  const ofTag = (tag: string): IColumn[] => {
    const goal = view.goalOf(tag);
    const figures = (row: Row) => own(row.scalars, tag);
    const startsHigh = goal === 'max';
    const rankOf = (row: Row) => own(row.ranks, tag)?.[goal];
    const label = scoreLabel(table, tag, goal);
    const where = (row: Row) =>
      own(table.criteria, tag)?.by === 'final'
        ? ', the mean of its last tenth'
        : ` at step ${figures(row)?.[`${goal}_step`]}`;
    return [
      {
        id: `best:${tag}`,
        label: label.charAt(0).toUpperCase() + label.slice(1),
        startsHigh,
        // Sorted from high to low, the first place must still come first.
        cellOf: row => rankOf(row) && rankOf(row)!.place * (startsHigh ? -1 : 1),
        draw: row => figure(rankOf(row)?.score, where(row))
      },
      {
        id: `last:${tag}`,
        label: 'Last',
        startsHigh,
        cellOf: row => figures(row)?.last,
        draw: row => figure(figures(row)?.last)
      },
      {
        id: `curve:${tag}`,
        label: 'Curve',
        draw: row => sparkline(own(row.sparks, tag), colors.get(row.name))
      }
    ];
  };
  const ofHparam = (name: string): IColumn => ({
    id: `hparam:${name}`,
    label: name,
    cellOf: row => own(row.hparams, name),
    // Never rounded, or two that differ could look alike.
    draw: row => {
      const text = String(own(row.hparams, name) ?? '');
      return h('td', { title: text }, text);
    }
  });
  return [
    {
      id: 'name',
      label: 'Run',
      cellOf: row => row.name,
      draw: row => h('th', { scope: 'row' }, opener(row))
    },
    {
      id: 'status',
      label: 'Fate',
      cellOf: row => FATES.indexOf(row.fate),
      draw: row =>
        h(
          'td',
          {},
          fateBadge(row),
          row.notes.length > 0 &&
            h('span', { className: 'note', title: row.notes.join('\n') }, 'note')
        )
    },
    ...table.chosen.flatMap(ofTag),
    {
      id: 'step',
      label: 'Last step',
      startsHigh: true,
      cellOf: row => row.step,
      draw: row => figure(row.step)
    },
    {
      id: 'write',
      label: 'Last write',
      startsHigh: true,
      cellOf: row => row.last_write,
      draw: row => h('td', {}, timeText(row.last_write, table.now))
    },
    ...table.hparams.map(ofHparam)
  ];
}

/** The table of runs, a page at a time. Drawing it again keeps the focus where it was. */
export class RunTable {
  readonly node = h('div', { className: 'table' });

  constructor(
    private _choose: (changes: Partial<IChoices>) => void,
    private _point: (row?: Row) => void,
    private _configuration: (run: string) => Promise<IConfigSource[] | undefined>
  ) {
    this.node.addEventListener('pointerleave', () => _point());
    this.node.addEventListener('focusout', () => _point());
    this.node.addEventListener('keydown', moveFocus);
  }

  draw(view: ITableView): void {
    const { choices, table } = view;
    this._view = view;
    const columns = columnsOf(view, row => this._opener(row));
    const wanted = (id: string) => columns.find(column => column.id === id);
    const sorting =
      wanted(choices.sortBy) ??
      wanted(dotted(choices.sortBy)) ??
      wanted(`best:${table.chosen[0]}`) ??
      columns[0]!;
    const isDescending = Boolean(sorting.startsHigh) !== choices.isReversed;
    const rows = sorted(view.rows, sorting.cellOf!, isDescending);
    const isTicked = tickTest(choices);

    const tick = (id: string, label: string, among: Row[]) => {
      const count = among.filter(row => isTicked(row.name)).length;
      const checked = count > 0 && count === among.length;
      const onchange = () => {
        const all = table.runs.map(row => row.name);
        const changed = new Set(among.map(row => row.name));
        this._choose(
          withTicked(
            all.filter(name => (changed.has(name) ? !checked : isTicked(name))),
            all
          )
        );
      };
      return h('input', {
        id,
        type: 'checkbox',
        ariaLabel: label,
        checked,
        indeterminate: count > 0 && !checked,
        onchange
      });
    };
    const heading = (column: IColumn) => {
      const isSorting = column === sorting;
      const onclick = () =>
        this._choose({ sortBy: column.id, isReversed: isSorting && !choices.isReversed });
      const ariaSort = isSorting ? (isDescending ? 'descending' : 'ascending') : null;
      const content = column.cellOf
        ? h('button', { id: column.id, onclick }, column.label)
        : column.label;
      return h('th', { scope: 'col', title: column.label, ariaSort }, content);
    };
    const line = (row: Row) => {
      const box = tick(`tick:${row.name}`, `Chart ${row.name}`, [row]);
      box.style.accentColor = view.colors.get(row.name) ?? '';
      box.onfocus = () => this._point(row);
      const cells = [h('td', {}, box), ...columns.map(column => column.draw(row))];
      const main = h('tr', { onpointerenter: () => this._point(row) }, ...cells);
      if (!this._opened.has(row.name)) {
        return [main];
      }
      const details = detailsOf(row, this._opened.get(row.name));
      return [main, h('tr', { className: 'opened' }, h('td', { colSpan: cells.length }, details))];
    };
    const showMore = () => {
      this._shown += PAGE;
      this.draw(view);
    };

    const focused = this.node.contains(document.activeElement) ? document.activeElement?.id : '';
    const rest = rows.length - this._shown;
    this.node.replaceChildren(
      h(
        'table',
        {},
        h(
          'thead',
          {},
          h('tr', {}, h('td', {}, tick('tick-all', 'Chart all', rows)), ...columns.map(heading))
        ),
        h('tbody', {}, ...rows.slice(0, this._shown).flatMap(line))
      ),
      rest > 0 ? h('button', { id: 'more', onclick: showMore }, `Show more (${rest} left)`) : ''
    );
    if (focused) {
      document.getElementById(focused)?.focus({ preventScroll: true });
    }
  }

  private _opener({ name }: Row): HTMLElement {
    const ariaExpanded = String(this._opened.has(name));
    const onclick = () => void this._toggle(name);
    return h('button', { id: `open:${name}`, className: 'opener', ariaExpanded, onclick }, name);
  }

  private async _toggle(name: string): Promise<void> {
    const wasOpen = this._opened.delete(name);
    if (!wasOpen) {
      this._opened.set(name, undefined);
    }
    this.draw(this._view!);
    const sources = wasOpen ? undefined : await this._configuration(name);
    if (sources && this._opened.has(name)) {
      this._opened.set(name, sources);
      this.draw(this._view!);
    }
  }

  private _view: ITableView | undefined;
  private _opened = new Map<string, IConfigSource[] | undefined>();
  private _shown = PAGE;
}

function moveFocus(event: KeyboardEvent): void {
  const row = (event.target as Element).closest('tbody tr');
  const rows = Array.from(row?.parentElement?.querySelectorAll('tr:not(.opened)') ?? []);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const next = row && step && rows[rows.indexOf(row) + step];
  if (next) {
    event.preventDefault();
    next.querySelector('input')?.focus();
  }
}
