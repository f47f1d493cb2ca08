// TensorBoard's CSV and JSON links, as they should be.

import { elementAt } from '../shared/listening';

const ROUTE = 'data/plugin/scalars/scalars';

/** The address that gives every point of a link's series, or null if it is no such link. */
export function repairedLink(address: string, pageUrl: string): string | null {
  const link = new URL(address, pageUrl);
  if (link.origin !== new URL(pageUrl).origin || !link.pathname.endsWith(`/${ROUTE}`)) {
    return null;
  }
  // Time Series points at the site's root, which is outside Jupyter's base URL.
  const repaired = new URL(ROUTE + link.search, pageUrl);
  // Scalars' JSON link names no format, and would get the chart's thinned points.
  if (!repaired.searchParams.has('format')) {
    repaired.searchParams.set('format', 'json');
  }
  return repaired.href;
}

/** Repairs each link just before it is used. */
export function repairLinks(): void {
  function repair(event: Event): void {
    const link = elementAt(event, 'a');
    const address = link instanceof HTMLAnchorElement && repairedLink(link.href, location.href);
    if (address) {
      link.href = address;
    }
  }
  for (const type of ['click', 'auxclick', 'contextmenu']) {
    addEventListener(type, repair, { capture: true });
  }
}
