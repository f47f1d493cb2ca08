import type { components } from '../openapi';

export type Board = components['schemas']['Board'];

/** What `_hpc/status` tells a board's page. The added fields come only from a running worker. */
export interface IBoardStatus extends Board {
  /** Changes whenever the logs do. It begins with the worker's process id and a colon. */
  revision?: string;
  /** Seconds since the revision changed. */
  unchanged_for?: number;
  is_range_empty?: boolean;
}

/** Whether the board runs on our reader. TensorBoard's own loader has no views and no export. */
export const hasEveryPoint = (board: Board): boolean => board.superseded !== null;

/** Whether the board has no worker, and gets none until somebody starts it. */
export const isHalted = (board: Board): boolean =>
  board.state === 'stopped' || board.state === 'failed';

/** Whether the worker has yet to read all of the logs. */
export const isLoading = (board: IBoardStatus): boolean =>
  board.state === 'starting' || Boolean(board.progress);
