// The ways from TensorBoard's page to the Runs page.

import { h } from '../shared/dom';
import { LOOK_INTERVAL } from '../shared/listening';
import { BOARD_URL } from '../shared/server';
import {
  hashFromOldDashboard,
  IS_IN_TAB,
  namesOldDashboard,
  RUNS,
  withoutOldDashboard,
  withSameTheme
} from '../shared/sides';
import { placeBesideReload } from './tensorboard';

const RUNS_URL = BOARD_URL.href.replace(/(experiment\/[^/]*\/)?$/, RUNS);

/** Where this page should be, if it is asked for `address`. A tab shows Runs in its other frame. */
export function followOldRunsLink(address: URL): URL {
  if (!namesOldDashboard(address.href)) {
    return address;
  }
  const hash = hashFromOldDashboard(address.href);
  if (!IS_IN_TAB) {
    return withSameTheme(new URL(RUNS_URL + hash), address);
  }
  frameElement?.dispatchEvent(new CustomEvent('tb-hpc:runs', { bubbles: true, detail: hash }));
  return new URL(withoutOldDashboard(address.href));
}

/** Puts a link to Runs in TensorBoard's header, and follows an old link that is pasted here. */
export function leadToRuns(): void {
  addEventListener('hashchange', ({ newURL }) => {
    if (namesOldDashboard(newURL)) {
      location.replace(followOldRunsLink(new URL(newURL)));
    }
  });
  if (IS_IN_TAB) {
    return;
  }
  const href = withSameTheme(new URL(RUNS_URL), location).href;
  const link = h(
    'a',
    { id: 'tb-hpc-runs', href, title: 'Which setting or run is the best' },
    'Runs'
  );
  const timer = setInterval(() => {
    placeBesideReload(link);
    if (link.isConnected) {
      clearInterval(timer);
    }
  }, LOOK_INTERVAL);
}
