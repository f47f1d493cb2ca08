// A board has two pages, TensorBoard and Runs. This is how their addresses lead to each other.

import { viewAt } from './view';

export type Side = 'tensorboard' | 'runs';

/** The end of the Runs page's address, after the board's URL. */
export const RUNS = 'runs';

/** In the hash of that address: the user's choices as JSON, and a run to point out. */
const CHOICES_KEY = 'runsView';
export const RUN_KEY = 'run';

/** JupyterLab's tab has the switch between the pages. Elsewhere each has a link to the other. */
export const IS_IN_TAB = Boolean(globalThis.frameElement?.classList.contains('tbhpc-frame'));

// Runs was once a dashboard in TensorBoard's page, and links and saved views still name it so.
const OLD_DASHBOARD = /#hpc_runs(?=&|$)/;

export function valueIn(hash: string, key: string): string | null {
  return new URLSearchParams(hash.replace(/^[^#]*#/, '').replaceAll('+', '%2B')).get(key);
}

export const hashFor = (choices: object): string =>
  `#${CHOICES_KEY}=${encodeURIComponent(JSON.stringify(choices))}`;

/** The choices in an address. A link may have been edited, so damaged ones count as none. */
export function savedChoicesIn(address: string): object | null {
  try {
    const saved: unknown = JSON.parse(valueIn(address, CHOICES_KEY) ?? '');
    return typeof saved === 'object' ? saved : null;
  } catch {
    return null;
  }
}

export const namesOldDashboard = (address: string): boolean => OLD_DASHBOARD.test(address);

/** The same address of TensorBoard, with its usual dashboard in the place of Runs. */
export const withoutOldDashboard = (address: string): string =>
  address.replace(OLD_DASHBOARD, '#timeseries');

/** The hash that makes Runs show what it showed in TensorBoard's page at this address. */
export function hashFromOldDashboard(address: string): string {
  const saved = savedChoicesIn(address);
  const { from, to } = viewAt(address);
  const hasOwnRange = saved && ('from' in saved || 'to' in saved);
  // Those choices left out that seeds were not grouped, which was the default then.
  return hashFor({
    ...(saved && { groupsSeeds: false }),
    ...(!hasOwnRange && { from, to }),
    ...saved
  });
}

/** An address of the board's other page. It keeps the theme that this page was asked for. */
export function withSameTheme(address: URL, from: Pick<URL, 'search'>): URL {
  const themed = new URL(address);
  const darkMode = new URLSearchParams(from.search).get('darkMode');
  if (darkMode) {
    themed.searchParams.set('darkMode', darkMode);
  }
  return themed;
}
