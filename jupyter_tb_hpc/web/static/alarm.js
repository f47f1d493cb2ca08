// Tells JupyterLab of runs that turn non-finite while this page is open.

const ROUTE = new URL('../data/plugin/hpc_runs/non_finite', import.meta.url);
let known;
let lookedAt;

/** The first look only learns which runs were broken already. */
export async function lookForNonFinite(board) {
  if (board.revision === lookedAt) {
    return;
  }
  const response = await fetch(ROUTE);
  if (response.ok) {
    const reasons = Object.entries(await response.json());
    const runs = reasons.filter(([id]) => known && !known.has(id));
    [known, lookedAt] = [new Set(reasons.map(([id]) => id)), board.revision];
    parent.dispatchEvent(new CustomEvent('tb-hpc:non-finite', { detail: { board, runs } }));
  }
}
