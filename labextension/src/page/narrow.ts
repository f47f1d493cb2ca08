// Makes room for the charts in a narrow page, where TensorBoard's side panes would take it all.
// This changes none of TensorBoard's settings, which all boards share. Most of it is in page.css.

import { h } from '../shared/dom';
import { elementAt } from '../shared/listening';
import { first, SETTINGS_BUTTON } from './tensorboard';

const NARROW = '(max-width: 700px)';
const SETTINGS_PANE = 'metrics-main-view .split-content > .sidebar';

// The layout of Scalars and the other older dashboards is in a shadow root, beyond page.css.
const OLDER_STYLE = `@media ${NARROW} {
  :host { flex-direction: column-reverse !important; }
  #sidebar {
    flex: 0 0 25% !important; max-width: none !important; min-height: 0;
    border-top: 2px solid #8886;
  }
  #center { min-height: 0; }
  ::slotted([slot=sidebar]) { height: auto !important; }
}`;

const styledLayouts = new WeakSet<Element>();

function styleOlderDashboards(container: Element): void {
  for (const dashboard of container.children) {
    const layout = dashboard.shadowRoot?.querySelector('tf-dashboard-layout');
    if (layout?.shadowRoot && !styledLayouts.has(layout)) {
      styledLayouts.add(layout);
      layout.shadowRoot.append(h('style', {}, OLDER_STYLE));
    }
  }
}

/** TensorBoard takes the hidden pane for open, so the click that asks for it must not close it. */
function revealSettings(click: MouseEvent): void {
  if (!click.isTrusted || !elementAt(click, SETTINGS_BUTTON)) {
    return;
  }
  const pane = first(SETTINGS_PANE);
  if (pane && getComputedStyle(pane).display === 'none') {
    click.stopPropagation();
  }
  document.body.classList.toggle('tb-hpc-wants-settings', matchMedia(NARROW).matches);
}

export function makeRoomForCharts(): void {
  addEventListener('click', revealSettings, { capture: true });
  const containers = document.getElementsByClassName('plugins');
  const styleAll = () => [...containers].forEach(styleOlderDashboards);
  new MutationObserver(styleAll).observe(document.body, { childList: true, subtree: true });
  styleAll();
}
