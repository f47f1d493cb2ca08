// TensorBoard's own controls. If one is missing from the page, its function does nothing.

import { elementAt } from '../shared/listening';

export const RUN_TICKS = 'runs-table mat-checkbox';
export const SETTINGS_BUTTON = 'metrics-main-view .settings-button';
const RELOAD_BUTTON = '.reload-button';
const RUN_ROWS = 'runs-table [data-id]';
const CHECKBOX = 'input[type=checkbox]';
const SETTINGS_KEY = '_tb_global_settings';
// After these many milliseconds, TensorBoard has saved a setting, and a closed menu has faded.
const SAVING_TIME = 2000;
const FADING_TIME = 1000;

/** Whether a run is ticked. It is undefined while the run's row has no checkbox. */
export type Tick = boolean | undefined;

export const first = (selector: string) => document.querySelector<HTMLElement>(selector);
export const all = (selector: string) => [...document.querySelectorAll<HTMLElement>(selector)];

/** Has TensorBoard fetch its data again, and says whether that could be done. */
export function pressReload(): boolean {
  const button = document.querySelector<HTMLButtonElement>(RELOAD_BUTTON);
  button?.click();
  return button !== null && !button.disabled;
}

/** Sends an event at each press of the reload button. */
export function announceReloads(): void {
  addEventListener('click', click => {
    if (elementAt(click, RELOAD_BUTTON)) {
      dispatchEvent(new CustomEvent('tb-hpc:reload', { detail: { isByUser: click.isTrusted } }));
    }
  });
}

export function placeBesideReload(element: HTMLElement): void {
  if (!element.isConnected) {
    first('app-header-reload')?.before(element);
  }
}

/** The element of the dashboard that shows, if any does. */
export function shownDashboard(): HTMLElement | undefined {
  return all('plugins-component .plugins > *').find(node => node.style.visibility !== 'hidden');
}

/** A row's id is the experiment's id, a slash, and the run's name. */
const runOf = (row: HTMLElement): string => row.dataset.id?.replace(/^[^/]*\//, '') ?? '';

/** The ticks of Time Series' runs by name, as far as its filter shows them. */
export function runTicks(): Map<string, Tick> {
  const tickOf = (row: HTMLElement) => row.querySelector<HTMLInputElement>(CHECKBOX)?.checked;
  return new Map(all(RUN_ROWS).map(row => [runOf(row), tickOf(row)]));
}

/** TensorBoard ignores a click that has no count, such as `click()` makes. */
function clickOnce(checkbox?: Element | null): void {
  checkbox?.dispatchEvent(new MouseEvent('click', { bubbles: true, cancelable: true, detail: 1 }));
}

export function toggleRun(name: string): void {
  const row = all(RUN_ROWS).find(row => runOf(row) === name);
  clickOnce(row?.querySelector(CHECKBOX));
}

export function toggleAllRuns(): void {
  clickOnce(all(`runs-table ${CHECKBOX}`).find(checkbox => !checkbox.closest('[data-id]')));
}

/** Does `work` with TensorBoard's menus out of sight, and leaves the focus where it was. */
export async function withMenusHidden(work: () => Promise<void>): Promise<void> {
  const focused = parent.document.activeElement as HTMLElement | null;
  document.body.classList.add('tb-hpc-switching');
  await work();
  focused?.focus();
  setTimeout(() => document.body.classList.remove('tb-hpc-switching'), FADING_TIME);
}

/** Changes the theme through TensorBoard's menu. A new page would lose the zoom and what is open. */
export async function useTheme(isDark: boolean): Promise<void> {
  const button = first('app-header-dark-mode-toggle button');
  if (!button || document.body.classList.contains('dark-mode') === isDark) {
    return;
  }
  await withMenusHidden(async () => {
    button.click();
    await new Promise(resolve => setTimeout(resolve));
    const menu = document.getElementById(button.getAttribute('aria-controls') ?? '');
    const [, light, dark] = menu?.querySelectorAll('button') ?? [];
    (isDark ? dark : light)?.click();
  });
  addEventListener('pagehide', forgetTheme);
  setTimeout(forgetTheme, SAVING_TIME);
}

/** TensorBoard saves the menu's choice as the user's, which would outlast JupyterLab's next theme. */
function forgetTheme(): void {
  const settings = JSON.parse(localStorage.getItem(SETTINGS_KEY) ?? '{}') as object;
  localStorage.setItem(SETTINGS_KEY, JSON.stringify({ ...settings, theme: undefined }));
}
