// TensorBoard's own controls. If one is missing from the page, its function does nothing.

const RUN_ROWS = 'runs-table [data-id]';
const RUN_TICKS = 'runs-table mat-checkbox';
const OPEN_MENUS = '.cdk-overlay-pane :is([role=menu], [role=listbox], [role=dialog])';
const SETTINGS_KEY = '_tb_global_settings';
const SETTINGS_DELAY = 2000; // TensorBoard has saved a setting by then
const MENU_FADE = 1000;
const QUIET_AFTER = 3000;
const STYLE = `
  body:has(> #tb-hpc-bar) { display: flex; flex-direction: column; }
  #tb-hpc-bar ~ tb-webapp { flex: 1; min-height: 0; }
  .tb-hpc-switching .cdk-overlay-container { opacity: 0; }
  #tb-hpc-pause {
    flex: none; margin: 0 4px; padding: 2px 8px; border: 1px solid #fff8; border-radius: 12px;
    background: none; color: inherit; cursor: pointer; font: 13px/20px Roboto, sans-serif;
  }
  #tb-hpc-pause[data-holding] { background: #fff; color: #212121; }`;

const all = selector => [...document.querySelectorAll(selector)];
const isElement = node => node instanceof Element;

/** Fetch the data again. Whether that could be done. */
export function reloadData() {
  const button = document.querySelector('.reload-button');
  button?.click();
  return Boolean(button) && !button.disabled;
}

/** The element of the dashboard that shows, if any does. */
export function shownDashboard() {
  return all('plugins-component .plugins > *').find(node => node.style.visibility !== 'hidden');
}

export function placeAbove(element) {
  document.body.prepend(element);
}

export function placeBesideReload(element) {
  if (!element.isConnected) {
    document.querySelector('app-header-reload')?.before(element);
  }
}

/** Time Series' runs, as far as its filter shows them: by name, whether each is ticked. */
export function runTicks() {
  const tick = row => [nameOf(row), row.querySelector('input[type=checkbox]')?.checked];
  return new Map(all(RUN_ROWS).map(tick));
}

const nameOf = row => row.dataset.id.slice(row.dataset.id.indexOf('/') + 1);

let wereRunsClicked = false;

/** Whether the user has clicked on a tick of Time Series' runs, also by keyboard. */
export const hasClickedRuns = () => wereRunsClicked;

// It ignores a click that has no count.
const click = box =>
  box?.dispatchEvent(new MouseEvent('click', { bubbles: true, cancelable: true, detail: 1 }));

export function toggleRun(name) {
  const row = all(RUN_ROWS).find(row => nameOf(row) === name);
  click(row?.querySelector('input[type=checkbox]'));
}

export function toggleAllRuns() {
  click(all('runs-table input[type=checkbox]').find(box => !box.closest('[data-id]')));
}

/** Do `work` with TensorBoard's menus out of sight, and leave the focus where it was. */
export async function unseen(work) {
  const focused = parent.document.activeElement;
  document.body.classList.add('tb-hpc-switching');
  await work();
  focused?.focus();
  setTimeout(() => document.body.classList.remove('tb-hpc-switching'), MENU_FADE);
}

/** Through its own menu, since a new page would lose the zoom and all that is open. */
export async function useTheme(isDark) {
  const button = document.querySelector('app-header-dark-mode-toggle button');
  if (!button || document.body.classList.contains('dark-mode') === isDark) {
    return;
  }
  await unseen(async () => {
    button.click();
    await new Promise(resolve => setTimeout(resolve));
    const menu = document.getElementById(button.getAttribute('aria-controls'));
    menu?.querySelectorAll('button')[isDark ? 2 : 1]?.click();
  });
  addEventListener('pagehide', forgetTheme);
  setTimeout(forgetTheme, SETTINGS_DELAY);
}

/** It takes the menu's choice for the user's own, which would outlast JupyterLab's next theme. */
function forgetTheme() {
  const settings = JSON.parse(localStorage.getItem(SETTINGS_KEY) ?? '{}');
  localStorage.setItem(SETTINGS_KEY, JSON.stringify({ ...settings, theme: undefined }));
}

let touchedAt = 0;
let isPressed = false;
const touched = new Set(); // sliders of images and audio, and the older dashboards' menus

function noteTouch(event) {
  touchedAt = Date.now();
  const path = event.composedPath().filter(isElement);
  const isInMedia = path.some(node =>
    /^(image-card|tf-(image|audio)-loader)$/.test(node.localName)
  );
  const sliders = isInMedia ? path.filter(node => node.matches('[role=slider], [type=range]')) : [];
  for (const node of [...sliders, ...path.filter(node => node.matches('paper-menu-button'))]) {
    touched.add(node);
  }
}

function isMovedBack(slider) {
  const value = slider.getAttribute('aria-valuenow') ?? slider.value;
  return Number(value) < Number(slider.getAttribute('aria-valuemax') ?? slider.max);
}

/** Whether new data would close or move something under the user's hand. */
export function isBeingTouched() {
  return isPressed || Date.now() - touchedAt < QUIET_AFTER;
}

/** Whether a menu is open, or a slider shows an earlier step. New data would undo either. */
export function holdsSomething() {
  const isShown = node => node.isConnected && getComputedStyle(node).visibility === 'visible';
  const holds = node => isShown(node) && (node.opened || isMovedBack(node));
  return all(OPEN_MENUS).length > 0 || [...touched].some(holds);
}

/** Give `repaired` the address of each link just before its use, and use what that returns. */
export function repairLinks(repaired) {
  const repair = event => {
    // Scalars keeps its links in shadow roots, which hide them from `event.target`.
    const link = event.composedPath().find(node => node instanceof HTMLAnchorElement);
    const address = link && repaired(link.href, location.href);
    if (address) {
      link.href = address;
    }
  };
  for (const type of ['click', 'auxclick', 'contextmenu']) {
    addEventListener(type, repair, { capture: true });
  }
}

/** A plugin has a frame of its own. Touching that counts as touching the board. */
function relayTouches({ target }) {
  const inner = target.contentDocument;
  inner?.addEventListener('load', relayTouches, true);
  for (const type of ['pointerdown', 'pointermove', 'keydown', 'wheel']) {
    inner?.addEventListener(type, () => dispatchEvent(new Event(type)), early);
  }
}

document.head.append(Object.assign(document.createElement('style'), { textContent: STYLE }));
const early = { capture: true, passive: true };
for (const type of ['pointerdown', 'pointerup', 'keydown']) {
  addEventListener(type, noteTouch, early);
}
for (const type of ['pointerdown', 'pointermove', 'pointerup', 'pointercancel', 'blur']) {
  addEventListener(type, event => (isPressed = event.buttons > 0), early);
}
addEventListener(
  'click',
  event => (wereRunsClicked ||= event.isTrusted && Boolean(event.target.closest?.(RUN_TICKS))),
  early
);
document.addEventListener('load', relayTouches, true);
all('iframe').forEach(target => relayTouches({ target }));
// It does not tell a plugin's frame to reload.
addEventListener('click', ({ target, isTrusted }) => {
  if (target.closest?.('.reload-button')) {
    dispatchEvent(new CustomEvent('tb-hpc:reload', { detail: { isByUser: isTrusted } }));
  }
});
