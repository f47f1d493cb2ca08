import { placeOf } from '../shared/view';
import { LOOK_INTERVAL } from '../shared/listening';
import { routeUrl } from '../shared/server';
import { TickKeeper } from './ticks';

/**
 * Saves the page's address, which holds its whole view, with the board. A bare link leads there.
 *
 * A JupyterLab tab keeps its own in the workspace, since other pages save theirs with the board too.
 */
export function keepView(): void {
  const ticks = new TickKeeper();
  let savedPlace = tbHpcSavedView;
  let placeAtLastLook: string | undefined;

  function save(keepalive: boolean): void {
    const place = placeOf(location.href);
    // Until TensorBoard has named its dashboard in the hash, there is nothing to save.
    if (place !== savedPlace && location.hash) {
      savedPlace = place;
      // If this fails, as for somebody who may only read, the view lasts only in the address.
      fetch(routeUrl('_hpc/view'), { method: 'POST', body: place, keepalive }).catch(() => null);
    }
  }

  setInterval(() => {
    if (!document.hidden) {
      ticks.look();
    }
    const place = placeOf(location.href);
    if (place === placeAtLastLook) {
      save(false);
    } else {
      window.frameElement?.dispatchEvent(new Event('tb-hpc:view', { bubbles: true }));
    }
    placeAtLastLook = place;
  }, LOOK_INTERVAL);
  addEventListener('pagehide', () => save(true));
}
