// The cards in TensorBoard's page: which are in sight, and how the user has arranged them.

import { shownDashboard } from './tensorboard.js';

const TIME_SERIES_GROUPS = 'metrics-card-groups .card-group';
const OLDER_GROUPS = 'tf-category-paginated-view';
const SCROLLERS = 'metrics-main-view .main:not(.filter-view), metrics-filtered-view, [slot=center]';
const OPEN_AT_START = 2;
const LOOK_INTERVAL = 250;

const inDashboard = selector => {
  const dashboard = shownDashboard();
  return [...((dashboard?.shadowRoot ?? dashboard)?.querySelectorAll(selector) ?? [])];
};

function isInSight(element) {
  const box = element.getBoundingClientRect();
  return box.height > 0 && box.bottom > 0 && box.top < innerHeight;
}

/** What TensorBoard's reload button would fetch now. It leaves all else as it was. */
export function partsInSight() {
  const cards = inDashboard('card-view').filter(isInSight);
  const olderCards = inDashboard(`${OLDER_GROUPS} > *`);
  return [shownDashboard(), ...cards, ...olderCards].filter(Boolean);
}

/** The groups of cards in the dashboard that shows. */
export function cardGroups() {
  const groups = inDashboard(TIME_SERIES_GROUPS).map(group => ({
    name: group.querySelector('.group-title')?.title,
    isOpen: Boolean(group.querySelector('card-view')),
    toggle: () => group.querySelector('.group-toolbar')?.click()
  }));
  const olderGroups = inDashboard(OLDER_GROUPS).map(group => ({
    name: group.category?.name,
    isOpen: Boolean(group.opened),
    toggle: () => group.shadowRoot.querySelector('.heading')?.click()
  }));
  return [...groups, ...olderGroups];
}

/** Time Series opens its first two groups only when it starts. This does so for later ones. */
export function openLateGroups() {
  const seen = new Set();
  setInterval(() => {
    const groups = shownDashboard()?.matches('metrics-dashboard') ? cardGroups() : [];
    const isLate = group => seen.size > 0 && !seen.has(group.name) && !group.isOpen;
    for (const group of groups.slice(0, OPEN_AT_START).filter(isLate)) {
      group.toggle();
    }
    groups.forEach(group => seen.add(group.name));
  }, LOOK_INTERVAL);
}

/** The element in which the cards scroll, if there is one. */
export const cardScroller = () => inDashboard(SCROLLERS)[0];

/**
 * Scalars fits a chart's axes to its first data only, so later points can lie outside the chart.
 * This fits them after each load, as Time Series does, unless the user has zoomed.
 */
export function keepScalarsFitted() {
  const prototype = customElements.get('tf-line-chart-data-loader')?.prototype;
  const onLoadFinish = prototype?.onLoadFinish;
  if (!onLoadFinish) {
    return;
  }
  const zoomedCards = new WeakSet(); // each by its shadow root
  prototype.onLoadFinish = function () {
    onLoadFinish.call(this);
    if (!zoomedCards.has(this.getRootNode())) {
      this.resetDomain();
    }
  };
  function noteZoom(event) {
    const within = selector => event.composedPath().find(node => node.matches?.(selector));
    const isDrag = event.type === 'pointermove' && event.buttons > 0;
    const isWheelZoom = event.type === 'wheel' && event.altKey;
    const chart = (isDrag || isWheelZoom) && within('tf-line-chart-data-loader');
    const fitter =
      (event.type === 'dblclick' && within('tf-line-chart-data-loader')) ||
      (event.type === 'click' && within('[icon=settings-overscan]'));
    if (chart) {
      zoomedCards.add(chart.getRootNode());
    } else if (fitter) {
      zoomedCards.delete(fitter.getRootNode());
    }
  }
  for (const type of ['pointermove', 'wheel', 'dblclick', 'click']) {
    addEventListener(type, noteZoom, { capture: true, passive: true });
  }
}
