import { Goal, IChoices, tickTest, withTicked } from './choices';
import { IBand, ITable, own, Row } from './data';
import { h, shortNumber, svg, timeText } from '../shared/dom';
import { Cell, sorted } from './rows';

const PAGE = 100;
const STATUSES = ['non-finite', 'ended early', 'live', 'quiet'];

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

export const statusBadge = ({ status, reason }: Row): HTMLElement =>
  h('span', { className: `status ${status.replace(' ', '-')}`, title: reason }, status);

function figure(value: Cell, more = ''): HTMLElement {
  const isNumber = typeof value === 'number';
  const text = isNumber ? shortNumber(value) : String(value ?? '');
  return h('td', { className: isNumber ? 'number' : '', title: text && `${value}${more}` }, text);
}

function sparkline(band: IBand | undefined, color = 'currentColor'): HTMLElement {
  const points = (band?.step ?? []).flatMap((step, index) => {
    const mean = band!.mean[index] ?? null;
    const [low, high] = [band!.low?.[index] ?? mean, band!.high?.[index] ?? mean];
    return mean === null ? [] : [{ step, mean, low: low!, high: high! }];
  });
  const [first, last] = [band?.step[0] ?? 0, band?.step.at(-1) ?? 0];
  const [bottom, top] = [Math.min(...points.map(p => p.low)), Math.max(...points.map(p => p.high))];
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

function columnsOf(view: ITableView): IColumn[] {
  const { table, colors } = view;
  const ofTag = (tag: string): IColumn[] => {
    const goal = view.goalOf(tag);
    const figures = (row: Row) => own(row.scalars, tag);
    const startsHigh = goal === 'max';
    const placeOf = (row: Row) => own(row.places, tag)?.[goal];
    return [
      {
        id: `best:${tag}`,
        label: `${startsHigh ? 'Highest' : 'Lowest'} ${tag}`,
        startsHigh,
        // Sorted from high to low, the first place must still come first.
        cellOf: row => (startsHigh && placeOf(row) ? -placeOf(row)! : placeOf(row)),
        draw: row => figure(figures(row)?.[goal], ` at step ${figures(row)?.[`${goal}_step`]}`)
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
      draw: row => h('th', { scope: 'row', title: row.name }, row.name)
    },
    {
      id: 'status',
      label: 'Status',
      cellOf: row => STATUSES.indexOf(row.status),
      draw: row => h('td', {}, statusBadge(row))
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
    private _point: (row?: Row) => void
  ) {
    this.node.addEventListener('pointerleave', () => _point());
    this.node.addEventListener('focusout', () => _point());
    this.node.addEventListener('keydown', moveFocus);
  }

  draw(view: ITableView): void {
    const { choices, table } = view;
    const columns = columnsOf(view);
    const wanted = (id: string) => columns.find(column => column.id === id);
    const sorting = wanted(choices.sortBy) ?? wanted(`best:${table.chosen[0]}`) ?? columns[0]!;
    const isDescending = Boolean(sorting.startsHigh) !== choices.isReversed;
    const rows = sorted(view.rows, sorting.cellOf!, isDescending);
    const isTicked = tickTest(choices);

    const tick = (id: string, label: string, among: Row[]) => {
      const count = among.filter(row => isTicked(row.name)).length;
      const checked = count > 0 && count === among.length;
      const onchange = () => {
        const [all, changed] = [
          table.runs.map(row => row.name),
          new Set(among.map(row => row.name))
        ];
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
      return h(
        'tr',
        { onpointerenter: () => this._point(row) },
        h('td', {}, box),
        ...columns.map(column => column.draw(row))
      );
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
        h('tbody', {}, ...rows.slice(0, this._shown).map(line))
      ),
      rest > 0 ? h('button', { id: 'more', onclick: showMore }, `Show more (${rest} left)`) : ''
    );
    if (focused) {
      document.getElementById(focused)?.focus({ preventScroll: true });
    }
  }

  private _shown = PAGE;
}

function moveFocus(event: KeyboardEvent): void {
  const row = (event.target as Element).closest('tbody tr');
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[
    event.key
  ];
  if (next) {
    event.preventDefault();
    next.querySelector('input')?.focus();
  }
}
