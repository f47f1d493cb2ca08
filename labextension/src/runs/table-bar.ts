import { counted, h } from '../shared/dom';
import { Choose, IChoices, withItems } from './choices';
import type { IView } from './data';
import { Menu, tickBox } from './menu';

interface ITableBarActions {
  choose: Choose;
  /** Shows the hidden runs with these ids again. */
  unhide(ids: string[]): void;
  rearrange(): void;
}

const heading = (text: string) => h('p', { className: 'quiet' }, text);

/** Which rows and columns the table has. */
export class TableBar {
  readonly node = h('div', { className: 'controls' });

  constructor(private _actions: ITableBarActions) {
    this._filter.oninput = () => _actions.choose({ filter: this._filter.value });
    this._rearrange.onclick = () => {
      this._filter.focus();
      _actions.rearrange();
    };
    this.node.append(
      this._filter,
      new Menu('Group', () => this._grouping()).node,
      new Menu('Columns', () => this._columns()).node,
      this._hidden.node,
      h('span', { className: 'end' }, this._rearrange, this._count)
    );
  }

  show(view: IView, choices: IChoices): void {
    this._view = view;
    this._choices = choices;
    if (this._filter.value !== choices.filter) {
      this._filter.value = choices.filter;
    }
    const { hidden, can_rearrange } = view.options;
    this._hidden.node.hidden = hidden.length === 0;
    this._hidden.button.textContent = `${hidden.length} hidden`;
    this._rearrange.hidden = !can_rearrange;
    const runs = counted(view.run_count, 'run');
    const rows = counted(view.row_count, view.options.group_by.length ? 'group' : 'setting');
    this._count.textContent = view.is_grouped ? `${runs} in ${rows}` : runs;
  }

  private _grouping(): (HTMLElement | false)[] {
    const { choose } = this._actions;
    const { differing_keys, group_by } = this._view.options;
    const isGrouping = tickBox('Group runs', this._choices.groupsSeeds, groupsSeeds =>
      choose({ groupsSeeds })
    );
    const keys = [...new Set([...group_by, ...differing_keys])].map(key =>
      tickBox(key, group_by.includes(key), isTicked => {
        isGrouping.querySelector('input')!.checked = true;
        choose({ groupsSeeds: true, groupBy: withItems(this._choices.groupBy, [key], isTicked) });
      })
    );
    const rule = 'Runs that differ only by seed are one setting';
    return [
      isGrouping,
      heading(keys.length ? `${rule}, unless you choose keys:` : `${rule}.`),
      ...keys
    ];
  }

  private _columns(): (HTMLElement | false)[] {
    const { choose } = this._actions;
    const { differing_keys, shown_keys, tags, criteria } = this._view.options;
    const keys = [...new Set([...shown_keys, ...differing_keys])].map(key =>
      tickBox(key, shown_keys.includes(key), isTicked =>
        choose({ columns: { ...this._choices.columns, [key]: isTicked } })
      )
    );
    const charted = this._view.chart.tag;
    const others = tags
      .filter(tag => tag !== charted)
      .map(tag =>
        tickBox(
          tag,
          criteria.some(each => each.tag === tag),
          isTicked =>
            choose({ tags: [charted, ...withItems(this._choices.tags.slice(1), [tag], isTicked)] })
        )
      );
    return [
      heading(keys.length ? 'Hyperparameters' : 'No hyperparameters differ.'),
      ...keys,
      others.length > 0 && heading('Other tags'),
      ...others
    ];
  }

  private _hiddenRuns(): HTMLElement[] {
    const { hidden } = this._view.options;
    const shower = (label: string, ids: string[]) => {
      const onclick = () => {
        this._filter.focus();
        this._actions.unhide(ids);
      };
      return h('button', { className: 'link', onclick }, label);
    };
    return [
      shower(
        'Show all',
        hidden.map(run => run.id)
      ),
      ...hidden.map(run => shower(`Show ${run.name}`, [run.id]))
    ];
  }

  // The bar is not in the page before its first `show`.
  private _view!: IView;
  private _choices!: IChoices;
  private _filter = h('input', {
    type: 'search',
    ariaLabel: 'Filter runs',
    placeholder: 'Filter: adam lr>0.001 -debug'
  });
  private _hidden = new Menu('', () => this._hiddenRuns());
  private _rearrange = h(
    'button',
    { className: 'link', title: 'New data has changed the order, or what differs' },
    'Sort again'
  );
  private _count = h('span', { className: 'quiet' });
}
