// The cards in TensorBoard's page: which are in sight, and how the user has arranged them.

import { elementAt, LOOK_INTERVAL, overhear } from '../shared/listening';
import { shownDashboard } from './tensorboard';

const TIME_SERIES_GROUPS = 'metrics-card-groups .card-group';
const OLDER_GROUPS = 'tf-category-paginated-view';
const SCROLLERS = 'metrics-main-view .main:not(.filter-view), metrics-filtered-view, [slot=center]';
const SCALARS_CHART = 'tf-line-chart-data-loader';
const FIT_BUTTON = '[icon=settings-overscan]';
const OPEN_AT_START = 2;

interface ICardGroup {
  name: string | undefined;
  isOpen: boolean;
  toggle(): void;
}

interface IOlderGroup extends HTMLElement {
  category?: { name: string };
  opened?: boolean;
}

interface IScalarsChart extends HTMLElement {
  onLoadFinish?: (this: IScalarsChart) => void;
  resetDomain(): void;
}

function inDashboard<Part extends HTMLElement>(selector: string): Part[] {
  const dashboard = shownDashboard();
  const root = dashboard?.shadowRoot ?? dashboard;
  return root ? [...root.querySelectorAll<Part>(selector)] : [];
}

function isInSight(element: Element): boolean {
  const box = element.getBoundingClientRect();
  return box.height > 0 && box.bottom > 0 && box.top < innerHeight;
}

/** What TensorBoard's reload button would fetch now. It leaves all else as it was. */
export function partsInSight(): Element[] {
  const dashboard = shownDashboard();
  const cards = inDashboard('card-view').filter(isInSight);
  const olderCards = inDashboard(`${OLDER_GROUPS} > *`);
  return dashboard ? [dashboard, ...cards, ...olderCards] : [];
}

/** The groups of cards in the dashboard that shows. */
export function cardGroups(): ICardGroup[] {
  const groups = inDashboard(TIME_SERIES_GROUPS).map(group => ({
    name: group.querySelector<HTMLElement>('.group-title')?.title,
    isOpen: Boolean(group.querySelector('card-view')),
    toggle: () => group.querySelector<HTMLElement>('.group-toolbar')?.click()
  }));
  const olderGroups = inDashboard<IOlderGroup>(OLDER_GROUPS).map(group => ({
    name: group.category?.name,
    isOpen: Boolean(group.opened),
    toggle: () => group.shadowRoot?.querySelector<HTMLElement>('.heading')?.click()
  }));
  return [...groups, ...olderGroups];
}

/** Time Series opens its first two groups only when it starts. This does so for later ones. */
export function openLateGroups(): void {
  const seenNames = new Set<string | undefined>();
  const isLate = (group: ICardGroup) => seenNames.size > 0 && !seenNames.has(group.name);
  setInterval(() => {
    const groups = shownDashboard()?.matches('metrics-dashboard') ? cardGroups() : [];
    for (const group of groups.slice(0, OPEN_AT_START)) {
      if (isLate(group) && !group.isOpen) {
        group.toggle();
      }
    }
    groups.forEach(group => seenNames.add(group.name));
  }, LOOK_INTERVAL);
}

/** The element in which the cards scroll, if there is one. */
export const cardScroller = (): HTMLElement | undefined => inDashboard(SCROLLERS)[0];

/**
 * Scalars fits a chart's axes to its first data only, so later points can lie outside the chart.
 * This fits them after each load, as Time Series does, unless the user has zoomed.
 */
export function keepScalarsFitted(): void {
  const prototype = customElements.get(SCALARS_CHART)?.prototype as IScalarsChart | undefined;
  const onLoadFinish = prototype?.onLoadFinish;
  if (!onLoadFinish) {
    return;
  }
  // A card is known by its shadow root, which holds both its chart and its buttons.
  const zoomedCards = new WeakSet<Node>();
  prototype.onLoadFinish = function () {
    onLoadFinish.call(this);
    if (!zoomedCards.has(this.getRootNode())) {
      this.resetDomain();
    }
  };
  overhear(['pointermove', 'wheel'], event => {
    const isZooming = event.type === 'wheel' ? event.altKey : event.buttons > 0;
    const chart = isZooming && elementAt(event, SCALARS_CHART);
    if (chart) {
      zoomedCards.add(chart.getRootNode());
    }
  });
  overhear(['dblclick', 'click'], event => {
    const fitter = elementAt(event, event.type === 'click' ? FIT_BUTTON : SCALARS_CHART);
    if (fitter) {
      zoomedCards.delete(fitter.getRootNode());
    }
  });
}
