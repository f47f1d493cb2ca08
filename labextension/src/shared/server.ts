// The board's own routes, as our scripts in its pages reach them.

// Each script is served from `_hpc/`, below the address of the board or of one of its views.
const SCRIPT_URL = (document.currentScript as HTMLScriptElement).src;

/** The address of the board, with the view that this page shows. */
export const BOARD_URL = new URL('..', SCRIPT_URL);

export const NO_ANSWER = 'Jupyter refused, or is not running. Log in again.';

/** The body of an answer that is not OK. */
export interface IRefusal {
  message: string;
}

export const routeUrl = (route: string): string => new URL(route, BOARD_URL).href;
