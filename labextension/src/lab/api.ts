import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

import type { components } from '../openapi';
import type { Board } from '../shared/board';

type Schemas = components['schemas'];
export type { Board };
export type BoardListing = Schemas['BoardListing'];
export type BoardRequest = Schemas['Request'];
export type Job = Schemas['Job'];
export type JobListing = Schemas['JobListing'];
export type Logdir = Schemas['Logdir'];
export type LogdirSearch = Schemas['LogdirSearch'];
export type StockTensorBoard = Schemas['StockTensorBoard'];

// The list is polled, so its size must not grow with the years.
const LISTING = 'boards?recent=100';

const UNREACHABLE =
  'Jupyter cannot be reached. Check that it still runs and that you are connected, then try again.';

/** The server half is not installed, or not enabled. */
export class ServerMissingError extends ServerConnection.ResponseError {}

/** Whether the board has a worker, or is about to. */
export const isActive = (board: Board): boolean =>
  board.state === 'starting' || board.state === 'running';

/** Whether stopping the board would end the copying of a job's logs, now or to come. */
export const isKeeping = (board: Board): boolean =>
  Boolean(board.mirror) && !board.job_ending && (isActive(board) || board.state === 'asleep');

/**
 * Calls the server's REST API, with one member for each route. It keeps no state.
 *
 * A refusal rejects with a `ServerConnection.ResponseError` that has the server's message. The
 * members are bound, so they can be passed as callbacks.
 */
export class ApiClient {
  constructor(private _settings: ServerConnection.ISettings) {}

  boardUrl = (id: number): string =>
    `${URLExt.join(this._settings.baseUrl, 'tensorboard', String(id))}/`;

  boards = () => this._json<BoardListing>(LISTING);
  open = (request: BoardRequest) => this._json<Board>('boards', 'POST', request);
  preview = (request: BoardRequest) => this._json<Schemas['Preview']>('preview', 'POST', request);
  board = (id: number) => this._json<Board>(`boards/${id}`);
  touch = (id: number) => this._json<Board>(`boards/${id}/touch`, 'POST');
  stop = (id: number) => this._json<Board>(`boards/${id}/stop`, 'POST');
  restart = (id: number) => this._json<Board>(`boards/${id}/restart`, 'POST');
  proposedCopyFolder = (id: number) =>
    this._json<{ directory: string | null }>(`boards/${id}/mirror`);
  keepCopy = (id: number, directory: string) =>
    this._json<Board>(`boards/${id}/mirror`, 'POST', { directory });
  forget = (id: number) => this._request(`boards/${id}`, 'DELETE');
  restore = (id: number) => this._json<Board>(`boards/${id}/restore`, 'POST');
  rename = (id: number, title: string) => this._json<Board>(`boards/${id}`, 'PATCH', { title });
  log = async (id: number) => (await this._request(`boards/${id}/log`)).text();
  logdirs = () => this._json<LogdirSearch>('logdirs?quick=1');
  searchSkipped = (path: string) =>
    this._json<LogdirSearch>(`logdirs?quick=1&${query('within', path)}`);
  near = (path: string) => this._json<LogdirSearch>(`logdirs?${query('near', path)}`);
  completions = (path: string) =>
    this._json<Schemas['Completions']>(`completions?${query('path', path)}`);
  matches = (path: string) => this._json<Schemas['Matches']>(`matches?${query('path', path)}`);
  environments = () => this._json<Schemas['EnvironmentListing']>('environments');
  jobs = () => this._json<JobListing>('jobs');
  refreshJobs = () => this._json<JobListing>('jobs?refresh=1');
  lookInJob = (id: string) => this._json<JobListing>(`jobs?${query('look', id)}`);
  stock = () => this._json<Schemas['StockListing']>('stock');
  endStock = (pid: number) => this._request(`stock/${pid}`, 'DELETE');
  prewarm = () => this._request('prewarm', 'POST');

  /** Rejects if the server would refuse this download. A browser does not say why one failed. */
  checkDownload = async (url: string): Promise<void> => {
    const response = await this._fetch(url, {});
    if (!response.ok) {
      throw withRemedy(await ServerConnection.ResponseError.create(response));
    }
    await response.body?.cancel();
  };

  private async _json<T>(route: string, method?: string, body?: object): Promise<T> {
    const response = await this._request(route, method, body);
    return (await response.json()) as T;
  }

  private async _request(route: string, method = 'GET', body?: object): Promise<Response> {
    const url = `${URLExt.join(this._settings.baseUrl, 'api/tensorboard')}/${route}`;
    const init = { method, body: body && JSON.stringify(body) };
    const response = await this._fetch(url, init);
    if (response.ok) {
      return response;
    }
    const error = await ServerConnection.ResponseError.create(response);
    // Our own 404s give a reason, and the list of boards never answers with one.
    const isForList = route === LISTING || route === 'boards';
    if (response.status === 404 && (isForList || !givesReason(error))) {
      throw new ServerMissingError(response, 'The jupyter-tb-hpc server extension is not running.');
    }
    throw withRemedy(error);
  }

  private async _fetch(url: string, init: RequestInit): Promise<Response> {
    try {
      return await ServerConnection.makeRequest(url, init, this._settings);
    } catch (error) {
      if (error instanceof ServerConnection.NetworkError) {
        error.message = UNREACHABLE;
      }
      throw error;
    }
  }
}

/** Adds a cause and a remedy to a bare status, such as a proxy or an ended login gives. */
function withRemedy(error: ServerConnection.ResponseError): ServerConnection.ResponseError {
  const { status, statusText } = error.response;
  if (givesReason(error) && error.message !== statusText) {
    return error;
  }
  const answer = `${status} ${statusText}`.trim();
  error.message = [401, 403].includes(status)
    ? `Jupyter refused this (${answer}). Reload the page to log in again.`
    : `Jupyter did not answer properly (${answer}). Check that it still runs, then try again.`;
  return error;
}

/** Whether the message came from the server. JupyterLab makes one up if the answer has none. */
function givesReason({ message, response }: ServerConnection.ResponseError): boolean {
  return message !== '' && message !== new ServerConnection.ResponseError(response).message;
}

/** Unlike `encodeURIComponent`, this does not throw on a name that is not UTF-8. */
function query(name: string, value: string): string {
  return new URLSearchParams({ [name]: value }).toString();
}
