// Repairs TensorBoard's CSV and JSON links just before they are used. Other links are left alone.

const ROUTE = 'data/plugin/scalars/scalars';

/** The address that gives every point of a link's series, or null if it is no such link. */
export function repairedLink(address, pageUrl) {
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

export function repairLinksOnUse() {
  const repair = event => {
    // Scalars keeps its links in shadow roots, which hide them from `event.target`.
    const link = event.composedPath().find(node => node instanceof HTMLAnchorElement);
    const address = link && repairedLink(link.href, location.href);
    if (address) {
      link.href = address;
    }
  };
  for (const type of ['click', 'auxclick', 'contextmenu']) {
    addEventListener(type, repair, { capture: true });
  }
}
