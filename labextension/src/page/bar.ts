// Mounts the points bar above TensorBoard's page, for boards that are not in a JupyterLab tab.

import { PointsBar } from '../shared/bar';
import { hasEveryPoint, IBoardStatus } from '../shared/board';
import { h } from '../shared/dom';
import { factsOf } from '../shared/facts';
import { IS_IN_TAB } from '../shared/sides';
import { hasRange, viewAt, withView } from '../shared/view';
import { UNTRANSLATED } from '../shared/wording';
import { IRefusal, NO_ANSWER, routeUrl } from '../shared/server';

// Another view is another page, so this never changes.
const VIEW = viewAt(location.href);

const bar = new PointsBar(UNTRANSLATED, {
  changeView: view => location.replace(withView(location.href, view)),
  exportPoints
});
bar.node.id = 'tb-hpc-bar';

/** A browser does not say why a download was refused, so this asks first. */
async function exportPoints(): Promise<void> {
  const href = routeUrl('_hpc/scalars');
  const response = await fetch(href, { cache: 'no-store' }).catch(() => undefined);
  if (!response?.ok) {
    const refusal = (await response?.json().catch(() => undefined)) as IRefusal | undefined;
    throw new Error(refusal?.message ?? NO_ANSWER);
  }
  await response.body?.cancel();
  h('a', { href, download: '' }).click();
}

/** Follows the board's status. The bar is in the page only while it has something to say. */
export function showBar(board: IBoardStatus): void {
  // A board that sleeps or wakes has no counts, but its charts stay on screen.
  if (IS_IN_TAB || board.state !== 'running') {
    return;
  }
  bar.show(board, VIEW, Boolean(board.is_range_empty));
  const hasFacts = factsOf(board, VIEW, UNTRANSLATED).length > 0;
  const isNeeded = hasEveryPoint(board) && (hasFacts || hasRange(VIEW) || VIEW.superseded);
  if (!isNeeded) {
    bar.node.remove();
  } else if (!bar.node.isConnected) {
    document.body.prepend(bar.node);
  }
}
