import { ApiClient } from './api';

/**
 * Points the magic's frames in saved notebooks at this server.
 *
 * A saved output holds the base URL of the session that ran its cell. Under Open OnDemand that
 * names a host and a port, which the next session does not have.
 */
export function repairSavedFrames(api: ApiClient): void {
  const repair = (frame: Node): void => {
    if (!(frame instanceof HTMLIFrameElement) || !frame.id.startsWith('tensorboard-frame-')) {
      return;
    }
    const id = /\/tensorboard\/(\d+)\/$/.exec(frame.src)?.[1];
    const here = id && new URL(api.boardUrl(Number(id)), window.location.href).href;
    if (here && decodeURIComponent(here) !== decodeURIComponent(frame.src)) {
      frame.src = here;
    }
  };
  new MutationObserver(changes => changes.forEach(change => repair(change.target))).observe(
    document.body,
    { subtree: true, attributeFilter: ['src'] }
  );
}
