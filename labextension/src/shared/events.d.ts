// The events by which JupyterLab and a board's pages talk to each other.

import type { Board, IBoardStatus } from './board';

export interface INonFiniteRun {
  id: string;
  name: string;
  reason: string;
}

declare global {
  interface WindowEventMap {
    /** A board's page tells JupyterLab of runs that have just turned non-finite. */
    'tb-hpc:non-finite': CustomEvent<{ board: Board; runs: INonFiniteRun[] }>;
    /** A failed board's page asks JupyterLab for the options of the board with this id. */
    'tb-hpc:options': CustomEvent<number>;
    /** A board's page tells itself that TensorBoard's reload button was pressed. */
    'tb-hpc:reload': CustomEvent<{ isByUser: boolean }>;
  }

  interface HTMLElementEventMap {
    /** A board's page passes each status on to the tab around its frame. */
    'tb-hpc:status': CustomEvent<IBoardStatus>;
    /** A board's page tells the tab around its frame that its address has changed. */
    'tb-hpc:view': Event;
    /** TensorBoard's page asks the tab around its frame to show Runs at this place. */
    'tb-hpc:runs': CustomEvent<string>;
  }
}
