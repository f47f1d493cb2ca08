import { ApiClient } from './api';

/**
 * Points the magic's frames in saved notebooks at this server.
 *
 * A saved output holds the base URL of the session that ran its cell. Under Open OnDemand that
 * names a host and a port, which the next session does not have.
 */
export function repairSavedFrames(api: ApiClient): void {
  const observer = new MutationObserver(changes => {
    for (const { target: frame } of changes) {
      if (frame instanceof HTMLIFrameElement && frame.id.startsWith('tensorboard-frame-')) {
        const source = repairedSource(frame.src, api, window.location.href);
        if (source) {
          frame.src = source;
        }
      }
    }
  });
  observer.observe(document.body, { subtree: true, attributeFilter: ['src'] });
}

/** The address of a frame's board on this server, or null if the frame needs no repair. */
export function repairedSource(source: string, api: ApiClient, pageUrl: string): string | null {
  // A notebook that sets its own address has the id where a port would be.
  const match = /\/(?:tensorboard\/(\d+)|proxy\/(\d{6,}))\/$/.exec(source);
  const id = match?.[1] ?? match?.[2];
  if (!id) {
    return null;
  }
  const repaired = new URL(api.boardUrl(Number(id)), pageUrl).href;
  return decodeURIComponent(repaired) === decodeURIComponent(source) ? null : repaired;
}
