// Makes room for the charts in a narrow page, where TensorBoard's side panes would take it all.
// This changes none of TensorBoard's settings, which all boards share.

const NARROW = '(max-width: 700px)';
const SETTINGS_BUTTON = 'metrics-main-view .settings-button';
const SETTINGS_PANE = 'metrics-main-view .split-content > .sidebar';
const WANTS_SETTINGS = 'tb-hpc-wants-settings';

const STYLE = `@media ${NARROW} {
  body:not(.${WANTS_SETTINGS}) ${SETTINGS_PANE} { display: none; }
  body:not(.${WANTS_SETTINGS}) ${SETTINGS_BUTTON} { background: none !important; }
  metrics-dashboard tb-dashboard-layout { flex-direction: column-reverse !important; }
  metrics-dashboard tb-dashboard-layout > nav {
    flex: 0 0 25%; width: 100% !important; max-width: none !important; min-height: 0;
    border-top: 2px solid #8886;
  }
  metrics-dashboard :is(.resizer, .full-screen-toggle) { display: none !important; }
  metrics-main-view { min-height: 0; }
  metrics-main-view .slide-out-menu:not(.slide-out-menu-expanded) { display: none; }
  app-header :is(.brand, .readme, plugin-selector mat-form-field) { display: none !important; }
}
@media (max-width: 560px) {
  metrics-main-view .toolbar .filter-view { display: none !important; }
}`;

// For the layout of Scalars and the other older dashboards, inside its shadow root.
const OLDER_STYLE = `@media ${NARROW} {
  :host { flex-direction: column-reverse !important; }
  #sidebar {
    flex: 0 0 25% !important; max-width: none !important; min-height: 0;
    border-top: 2px solid #8886;
  }
  #center { min-height: 0; }
  ::slotted([slot=sidebar]) { height: auto !important; }
}`;

const styleOf = textContent => Object.assign(document.createElement('style'), { textContent });
const styledLayouts = new WeakSet();

function styleOlderDashboards(container) {
  for (const dashboard of container.children) {
    const layout = dashboard.shadowRoot?.querySelector('tf-dashboard-layout');
    if (layout?.shadowRoot && !styledLayouts.has(layout)) {
      styledLayouts.add(layout);
      layout.shadowRoot.append(styleOf(OLDER_STYLE));
    }
  }
}

/** TensorBoard takes the hidden pane for open, so the click that asks for it must not close it. */
function revealSettings(event) {
  if (!event.isTrusted || !event.target.closest?.(SETTINGS_BUTTON)) {
    return;
  }
  const pane = document.querySelector(SETTINGS_PANE);
  if (pane && getComputedStyle(pane).display === 'none') {
    event.stopPropagation();
  }
  document.body.classList.toggle(WANTS_SETTINGS, matchMedia(NARROW).matches);
}

export function makeRoomForCharts() {
  document.head.append(styleOf(STYLE));
  addEventListener('click', revealSettings, { capture: true });
  const containers = document.getElementsByClassName('plugins');
  const styleAll = () => [...containers].forEach(styleOlderDashboards);
  new MutationObserver(styleAll).observe(document.body, { childList: true, subtree: true });
  styleAll();
}
