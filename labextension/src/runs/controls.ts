import { formatNumber, hasRange, IStepRange, parseRange } from '../shared/view';
import { UNTRANSLATED } from '../shared/wording';
import type { Goal, IChoices } from './choices';
import type { ITable } from './data';
import { h } from '../shared/dom';

const labelled = (text: string, control: HTMLElement) => h('label', {}, text, control);
const stepField = (ariaLabel: string, placeholder: string) =>
  h('input', { ariaLabel, placeholder, size: 7 });

/** The fields above the chart and the table. They are made once, so that typing is never undone. */
export class Controls {
  readonly forChart = h('div', { className: 'controls' });
  readonly forTable = h('div', { className: 'controls' });

  constructor(
    private _choose: (changes: Partial<IChoices>) => void,
    onProblem: (error: unknown) => void,
    extra: HTMLElement[]
  ) {
    const { _tag, _goal, _isLog, _groups, _from, _to, _allSteps, _filter, _more } = this;
    const others = (tag: string) => this._tags.slice(1).filter(other => other !== tag);
    _tag.onchange = () =>
      _choose({ tags: [_tag.value, ...others(_tag.value)], sortBy: '', isReversed: false });
    _goal.onchange = () =>
      _choose({ tags: this._tags, best: { ...this._best, [_tag.value]: _goal.value as Goal } });
    _more.onchange = () => _choose({ tags: [...new Set([...this._tags, _more.value])] });
    _isLog.onchange = () => _choose({ isLog: _isLog.checked });
    _groups.onchange = () => _choose({ groupsSeeds: _groups.checked });
    _filter.oninput = () => _choose({ filter: _filter.value });
    _allSteps.onclick = () => {
      _from.focus();
      _choose({ from: null, to: null });
    };
    _from.onchange = _to.onchange = () => {
      try {
        _choose(parseRange(_from.value, _to.value, UNTRANSLATED));
      } catch (error) {
        onProblem(error);
      }
    };
    this.forChart.append(
      labelled('Tag', _tag),
      labelled('Best is', _goal),
      h('label', {}, _isLog, 'Log scale'),
      h('label', {}, _groups, 'Group seeds'),
      h('span', {}, 'Steps', _from, 'to', _to, _allSteps),
      ...extra
    );
    this.forTable.append(_filter, _more, this._columns, this._count);
  }

  show(
    table: ITable,
    choices: IChoices,
    goalOf: (tag: string) => Goal,
    range: IStepRange,
    shown: number
  ): void {
    this._tags = table.chosen;
    this._best = choices.best;
    const tags = JSON.stringify(table.tags);
    if (tags !== this._listed) {
      const options = () => table.tags.map(tag => new Option(tag, tag));
      this._tag.replaceChildren(...options());
      this._more.replaceChildren(h('option', { hidden: true }, 'Add a tag…'), ...options());
      this._listed = tags;
    }
    this._tag.value = table.chosen[0] ?? '';
    this._goal.value = table.is_unranked ? '' : goalOf(this._tag.value);
    this._more.selectedIndex = 0;
    this._isLog.checked = choices.isLog;
    this._groups.checked = choices.groupsSeeds;
    this._filter.value = choices.filter;
    if (JSON.stringify(range) !== this._range) {
      this._from.value = formatNumber(range.from);
      this._to.value = formatNumber(range.to);
      this._range = JSON.stringify(range);
    }
    this._allSteps.hidden = !hasRange(choices);
    this._count.textContent =
      shown < table.runs.length ? `${shown} of ${table.runs.length} runs` : '';
    if (JSON.stringify(table.chosen) !== this._removable) {
      const remove = (tag: string) => () => {
        this._more.focus();
        this._choose({ tags: this._tags.filter(other => other !== tag) });
      };
      this._columns.replaceChildren(
        ...table.chosen
          .slice(1)
          .map(tag => h('button', { ariaLabel: `Remove ${tag}`, onclick: remove(tag) }, `${tag} ×`))
      );
      this._removable = JSON.stringify(table.chosen);
    }
  }

  private _tags: string[] = [];
  private _best: IChoices['best'] = {};
  private _listed = '';
  private _range = '';
  private _removable = '';
  private _tag = h('select', { ariaLabel: 'Tag' });
  private _goal = h(
    'select',
    { ariaLabel: 'Best is' },
    new Option('lowest', 'min'),
    new Option('highest', 'max')
  );
  private _isLog = h('input', { type: 'checkbox' });
  private _groups = h('input', { type: 'checkbox' });
  private _from = stepField('From step', 'first');
  private _to = stepField('To step', 'last');
  private _allSteps = h('button', {}, 'Reset zoom');
  private _filter = h('input', {
    type: 'search',
    ariaLabel: 'Filter runs',
    placeholder: 'Filter: name, fate or lr=0.1',
    size: 30
  });
  private _more = h('select', { ariaLabel: 'Add a tag to the table' });
  private _columns = h('span');
  private _count = h('span', { className: 'quiet' });
}
