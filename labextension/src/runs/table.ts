import { h } from '../shared/dom';
import { contentOf, detailsOf } from './cells';
import type { IColumn, IDetails, IPicture, IRow } from './data';
import { sampleOf } from './figure';
import type { ILineLook } from './looks';

/** What the table leaves to the page or the snapshot around it. */
export interface ITableActions {
  sort(column: IColumn, isDescending: boolean): void;
  /** With no row, it is for all rows. */
  tick(isTicked: boolean, row?: IRow): void;
  /** Shows or hides a setting's runs, or a run's details. */
  open(row: IRow, isOpen: boolean): void;
  showMore(): void;
  hide?: (row: IRow) => void;
}

/** The table. A row that has not changed stays as it is, and the focus stays where it was. */
export class Table {
  readonly node = h('div', { className: 'table' });

  constructor(
    private _actions: ITableActions,
    private _point: (key?: string) => void
  ) {
    this._more.onclick = () => _actions.showMore();
    this.node.append(h('table', {}, this._head, this._body), this._more);
    this.node.onpointerleave = () => _point();
    this.node.addEventListener('focusout', () => _point());
    this.node.onkeydown = moveFocus;
  }

  /** `details` has those of the open runs, by name. */
  show(picture: IPicture, looks: Map<string, ILineLook>, details: Map<string, IDetails>): void {
    const focused = this.node.contains(document.activeElement) ? document.activeElement : null;
    const focusedPlace = focused?.closest('tr')?.sectionRowIndex;
    this._reusable = this._made;
    this._made = new Map();
    const linesOf = (row: IRow, setting?: IRow): HTMLElement[] => {
      const own = row.is_setting ? undefined : details.get(row.runs[0]!);
      const facts = { ...row, members: [], is_open: row.is_open || own !== undefined };
      const look = looks.get(row.key);
      const main = this._madeFor([facts, look, picture.columns], () =>
        this._row(facts, picture, look, setting)
      );
      const width = picture.columns.length + 2;
      const opened = own && this._madeFor([row.key, own, width], () => detailsRow(own, width));
      const members = row.is_open ? row.members.flatMap(member => linesOf(member, row)) : [];
      return [main, ...(opened ? [opened] : []), ...members];
    };
    const { columns, sorted_by, is_descending, ticked_count, row_count } = picture;
    const headFacts = [columns, sorted_by, is_descending, ticked_count, row_count];
    setChildren(this._head, [this._madeFor(headFacts, () => this._headings(picture))]);
    setChildren(
      this._body,
      picture.rows.flatMap(row => linesOf(row))
    );
    const rest = row_count - picture.rows.length;
    this._more.hidden = rest <= 0;
    this._more.textContent = `Show more (${rest.toLocaleString('en-US')} left)`;
    if (focused && (!focused.isConnected || focused.matches('[hidden]'))) {
      const { rows } = this._body;
      const near =
        rows[Math.min(focusedPlace ?? Infinity, rows.length - 1)]?.querySelector('button');
      (document.getElementById(focused.id) ?? near)?.focus({ preventScroll: true });
    }
  }

  /** Brings a run's row into sight, and gives it the focus. */
  reveal(row: IRow): void {
    const opener = document.getElementById(`open:${row.key}`);
    opener?.scrollIntoView({ block: 'center' });
    opener?.focus({ preventScroll: true });
  }

  /** The element that was last made from the same facts, or else a new one. */
  private _madeFor(facts: unknown, make: () => HTMLElement): HTMLElement {
    const key = JSON.stringify(facts);
    const element = this._reusable.get(key) ?? make();
    this._made.set(key, element);
    return element;
  }

  private _headings(picture: IPicture): HTMLElement {
    const areAllTicked = picture.ticked_count > 0 && picture.ticked_count === picture.row_count;
    const tick = h('input', {
      id: 'tick-all',
      type: 'checkbox',
      ariaLabel: 'Chart all',
      checked: areAllTicked,
      indeterminate: picture.ticked_count > 0 && !areAllTicked,
      onchange: () => this._actions.tick(tick.checked)
    });
    const heading = (column: IColumn) => {
      const isSorting = column.id === picture.sorted_by;
      const next = isSorting ? !picture.is_descending : column.starts_high;
      const onclick = () => this._actions.sort(column, next);
      const direction = picture.is_descending ? 'descending' : 'ascending';
      return h(
        'th',
        {
          scope: 'col',
          title: column.title || column.label,
          className: column.is_number ? 'number' : '',
          ariaSort: isSorting ? direction : null
        },
        column.can_sort
          ? h('button', { id: `sort:${column.id}`, onclick }, column.label)
          : column.label
      );
    };
    return h('tr', {}, h('td', {}, h('label', {}, tick)), ...picture.columns.map(heading), h('td'));
  }

  /** A run under its `setting` has no tick, since the setting's line stands for it. */
  private _row(row: IRow, picture: IPicture, look?: ILineLook, setting?: IRow): HTMLElement {
    const actions = this._actions;
    const tick = h('input', {
      id: `tick:${row.key}`,
      type: 'checkbox',
      ariaLabel: `Chart ${row.label}`,
      checked: row.is_ticked,
      onchange: () => actions.tick(tick.checked, row)
    });
    const [first, ...others] = row.cells;
    const opener = h(
      'button',
      {
        id: `open:${row.key}`,
        className: 'opener',
        title: first!.title,
        ariaLabel: row.label,
        ariaExpanded: String(row.is_open),
        onclick: () => actions.open(row, !row.is_open)
      },
      first!.text
    );
    const span = picture.columns.length - others.length;
    const cells = others.map((cell, index) => {
      const className = picture.columns[span + index]!.is_number ? 'number' : '';
      const note = cell.badges && row.has_notes && h('span', { className: 'note' }, 'see note');
      const title = cell.title || cell.text;
      return h('td', { className, title }, ...contentOf(cell, picture.now), note);
    });
    const { hide } = actions;
    const hider =
      hide && h('button', { ariaLabel: `Hide ${row.label}`, onclick: () => hide(row) }, 'Hide');
    const line = h(
      'tr',
      { className: setting ? 'member' : '' },
      h('td', {}, !setting && h('label', {}, tick, look && sampleOf(look))),
      h('th', { scope: 'row', colSpan: span }, opener),
      ...cells,
      h('td', { className: 'actions' }, hider)
    );
    line.style.setProperty('--own', look?.color ?? 'var(--quiet)');
    for (const type of ['pointerenter', 'focusin']) {
      line.addEventListener(type, () => this._point((setting ?? row).key));
    }
    return line;
  }

  private _head = h('thead');
  private _body = h('tbody');
  private _more = h('button', { className: 'more', hidden: true });
  private _made = new Map<string, HTMLElement>();
  private _reusable = this._made;
}

function detailsRow(details: IDetails, colSpan: number): HTMLElement {
  return h('tr', { className: 'opened' }, h('td', { colSpan }, detailsOf(details)));
}

/** Unlike `replaceChildren`, this leaves alone what is in its place, with its focus and tooltip. */
function setChildren(parent: HTMLElement, children: HTMLElement[]): void {
  const wanted = new Set<Element>(children);
  [...parent.children].filter(child => !wanted.has(child)).forEach(child => child.remove());
  children.forEach((child, index) => {
    if (parent.children[index] !== child) {
      parent.insertBefore(child, parent.children[index] ?? null);
    }
  });
}

/** Up and down go to the same control of the next row, or to its name if it has no such control. */
function moveFocus(event: KeyboardEvent): void {
  const control = event.target as Element;
  const row = control.closest('tbody tr');
  const rows = Array.from(row?.parentElement?.querySelectorAll('tr:not(.opened)') ?? []);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const next = row && step && rows[rows.indexOf(row) + step];
  if (next) {
    event.preventDefault();
    next.querySelector<HTMLElement>(control.matches('input') ? 'input, button' : 'button')?.focus();
  }
}
