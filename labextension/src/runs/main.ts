// Starts the dashboard: in a frame of TensorBoard's page, or in a snapshot.

import plotStyle from 'uplot/dist/uPlot.min.css';

import style from '../../style/runs.css';
import { viewAt, WHOLE_BOARD } from '../shared/view';
import { choicesIn, DEFAULT_CHOICES, hashWith } from './choices';
import { Dashboard, ISettings } from './dashboard';
import { boardSource, ISnapshot, snapshotSource } from './data';
import { h } from '../shared/dom';
import { contentsOf } from './summary';

const POINTING_TIME = 1500;

function mount(settings: ISettings): [Dashboard, (isDark: boolean) => void] {
  const dashboard = new Dashboard(settings);
  document.head.append(h('style', {}, plotStyle, style));
  document.body.append(dashboard.node);
  function useTheme(isDark: boolean): void {
    document.documentElement.classList.toggle('dark', isDark);
    dashboard.chart.draw();
  }
  return [dashboard, useTheme];
}

/** TensorBoard calls this. */
export function render(): void {
  const { history, location } = parent;
  const [dashboard, useTheme] = mount({
    source: boardSource,
    choices: choicesIn(location.hash),
    range: viewAt(location.href),
    onChoices: choices =>
      history.replaceState(
        history.state,
        '',
        location.pathname + location.search + hashWith(location.hash, choices)
      )
  });
  const followTheme = () => useTheme(parent.document.body.classList.contains('dark-mode'));
  new MutationObserver(followTheme).observe(parent.document.body, { attributeFilter: ['class'] });
  followTheme();
  keepCurrent(dashboard);
}

/** The board's page says when, so that its pause, and its silence while unseen, hold here too. */
function keepCurrent(dashboard: Dashboard): void {
  let dueAt = 0;
  let pointedAt = 0;
  async function refreshIfDue(): Promise<void> {
    const isSeen = Boolean(frameElement?.checkVisibility?.({ checkVisibilityCSS: true }) ?? true);
    if (isSeen && Date.now() >= dueAt && Date.now() - pointedAt > POINTING_TIME) {
      dueAt = Infinity;
      const isSettled = (await dashboard.refresh()) && !dashboard.table?.is_loading;
      const holdsFor = isSettled ? (dashboard.table?.holds_for ?? Infinity) : 0;
      dueAt = Math.min(dueAt, Date.now() + 1000 * holdsFor);
    }
  }
  parent.addEventListener('tb-hpc:reload', () => {
    dueAt = 0;
    void refreshIfDue();
  });
  parent.addEventListener('tb-hpc:tick', () => void refreshIfDue());
  new IntersectionObserver(() => void refreshIfDue()).observe(dashboard.node);
  addEventListener('pointermove', () => (pointedAt = Date.now()));
  document.documentElement.addEventListener('pointerleave', () => (pointedAt = 0));
}

function showSnapshot(snapshot: ISnapshot): void {
  const choices = { ...DEFAULT_CHOICES, ...snapshot.choices };
  const [dashboard, useTheme] = mount({
    source: snapshotSource(snapshot),
    choices,
    range: WHOLE_BOARD
  });
  dashboard.node.prepend(h('p', { className: 'contents' }, contentsOf(snapshot)));
  const dark = matchMedia('(prefers-color-scheme: dark)');
  dark.addEventListener('change', () => useTheme(dark.matches));
  useTheme(dark.matches);
  void dashboard.refresh();
}

const snapshot = document.getElementById('snapshot')?.textContent;
if (snapshot) {
  showSnapshot(JSON.parse(snapshot) as ISnapshot);
}
