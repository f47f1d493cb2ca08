import { h } from '../shared/dom';
import { formatNumber, hasRange, parseRange } from '../shared/view';
import { messageOf, UNTRANSLATED } from '../shared/wording';
import type { By, Choose, Goal, IChoices } from './choices';
import type { IOptions } from './data';
import { labelled, Menu, setOptions, tickBox } from './menu';

const MOST_SMOOTHING = 0.3;
const WAYS = [
  ['min best', 'lowest'],
  ['max best', 'highest'],
  ['min last', 'lowest last'],
  ['max last', 'highest last'],
  ['min final', 'lowest final'],
  ['max final', 'highest final']
];

const stepField = (ariaLabel: string, placeholder: string) =>
  h('input', { ariaLabel, placeholder, className: 'step' });

/** What the user is typing stays, unless this end of the range has changed. */
function showStep(field: HTMLInputElement, step: number | null): void {
  const text = formatNumber(step);
  if (field.dataset.shown !== text) {
    field.value = field.dataset.shown = text;
  }
}

/** What is ranked and charted. Its fields are made once, so that typing is never undone. */
export class RankingBar {
  readonly node = h('div', { className: 'controls' });

  constructor(private _choose: Choose) {
    this._way.title = 'Final is the mean of the last tenth of the points in these steps';
    this._tag.onchange = () => this._rankBy(this._tag.value);
    this._suggestion.onclick = () => {
      this._tag.focus();
      this._rankBy(this._options.usual_tag!);
    };
    this._way.onchange = () => {
      const [goal, by] = this._way.value.split(' ') as [Goal, By];
      const best = { ...this._choices.best, [this._tag.value]: goal };
      _choose({ tags: this._tagsLedBy(this._tag.value), isTagOurs: false, best, by });
    };
    this._from.onchange = this._to.onchange = () => {
      try {
        this._problem.textContent = '';
        _choose(parseRange(this._from.value, this._to.value, UNTRANSLATED));
      } catch (error) {
        this._problem.textContent = messageOf(error);
      }
    };
    this._allSteps.onclick = () => {
      this._from.focus();
      this._from.value = this._to.value = this._problem.textContent = '';
      _choose({ from: null, to: null });
    };
    this.node.append(
      h('span', {}, 'Rank by', this._way, this._tag, this._suggestion),
      h('span', {}, 'Steps', this._from, 'to', this._to, this._allSteps),
      this._problem,
      new Menu('Chart', () => this._chartControls()).node
    );
  }

  show(options: IOptions, choices: IChoices, chartedTag: string): void {
    showStep(this._from, choices.from);
    showStep(this._to, choices.to);
    this._options = options;
    this._choices = choices;
    const [ranked] = options.criteria;
    setOptions(
      this._tag,
      options.tags.map(tag => [tag, tag]),
      chartedTag
    );
    setOptions(this._way, WAYS, ranked ? `${ranked.goal} ${ranked.by}` : '');
    this._allSteps.hidden = !hasRange(choices);
    const usual = options.usual_tag;
    this._suggestion.hidden = !choices.isTagOurs || usual === null || usual === chartedTag;
    this._suggestion.textContent = `Use ${usual}`;
  }

  private _tagsLedBy(tag: string): string[] {
    return [tag, ...this._choices.tags.slice(1).filter(other => other !== tag)];
  }

  private _rankBy(tag: string): void {
    const tags = this._tagsLedBy(tag);
    this._choose({ tags, isTagOurs: false, by: '', sortBy: '', isReversed: false });
  }

  private _chartControls(): HTMLElement[] {
    const { xAxis, smoothing, isLog } = this._choices;
    const axis = h('select', { onchange: () => this._choose({ xAxis: axis.value }) });
    const chosenTag = xAxis.startsWith('tag:') ? [xAxis.slice('tag:'.length)] : [];
    const tags = [...new Set([...this._options.axes, ...chosenTag])];
    const axes = [
      ['', 'step'],
      ['time', 'time since the start'],
      ...tags.map(t => [`tag:${t}`, t])
    ];
    setOptions(axis, axes, xAxis);
    const slider = h('input', { type: 'range', min: '0', max: `${MOST_SMOOTHING}`, step: '0.01' });
    slider.valueAsNumber = smoothing;
    const share = h('output');
    const showShare = () =>
      (share.value = `${Math.round(100 * slider.valueAsNumber)}% of the axis`);
    showShare();
    slider.oninput = () => {
      showShare();
      this._choose({ smoothing: slider.valueAsNumber });
    };
    return [
      labelled('X-axis', axis),
      h('span', {}, labelled('Smoothing', slider), share),
      tickBox('Log scale', isLog, isLog => this._choose({ isLog }))
    ];
  }

  // The bar is not in the page before its first `show`.
  private _options!: IOptions;
  private _choices!: IChoices;
  private _way = h('select', { ariaLabel: 'Best is' });
  private _tag = h('select', { ariaLabel: 'Tag' });
  private _suggestion = h('button', { className: 'link', title: 'A likelier result has arrived' });
  private _from = stepField('From step', 'first');
  private _to = stepField('To step', 'last');
  private _problem = h('p', { role: 'alert' });
  private _allSteps = h('button', { className: 'link' }, 'All steps');
}
