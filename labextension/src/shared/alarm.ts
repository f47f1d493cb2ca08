import type { IBoardStatus } from './board';
import { routeUrl } from './server';

let knownIds: Set<string> | undefined;
let checkedRevision: string | undefined;

/**
 * Tells the JupyterLab around this page of runs that turn non-finite while the page is open.
 * The first look only learns which runs were broken already.
 */
export async function lookForNonFinite(board: IBoardStatus): Promise<void> {
  if (!window.frameElement || board.revision === checkedRevision) {
    return;
  }
  const response = await fetch(routeUrl('_hpc/runs/non_finite'));
  if (!response.ok) {
    return;
  }
  const answer = (await response.json()) as Record<string, [name: string, reason: string]>;
  const broken = Object.entries(answer).map(([id, [name, reason]]) => ({ id, name, reason }));
  const runs = broken.filter(run => knownIds && !knownIds.has(run.id));
  knownIds = new Set(Object.keys(answer));
  checkedRevision = board.revision;
  parent.dispatchEvent(new CustomEvent('tb-hpc:non-finite', { detail: { board, runs } }));
}
