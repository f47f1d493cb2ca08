import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

export type State = 'starting' | 'running' | 'asleep' | 'stopped' | 'failed';

export interface IBoard {
  id: number;
  url: string;
  title: string;
  logdirs: string[];
  args: string[];
  environment: string | null;
  job: string | null;
  mirror: string | null;
  job_ending: string | null;
  state: State;
  error: string | null;
  waiting: string | null;
  warnings: string[];
  memory_bytes: number | null;
  cpu_percent: number | null;
  progress: { entries?: number; bytes?: number; bytes_read?: number } | null;
  runs: number | null;
  empty: boolean;
}

export type BoardRequest = {
  logdirs: string[];
  args?: string[];
  environment?: string;
  job?: string;
  node?: string;
};

export interface ILogdir {
  path: string;
  runs: number;
  modified: number;
  live: boolean;
  members?: ILogdir[];
}

export interface ISearch {
  logdirs: ILogdir[];
  complete: boolean;
  searching: boolean;
}

export interface IJob {
  id: string;
  name: string;
  state: string;
  nodes: string[];
  time_left: string;
  scratch: string | null;
  logdirs: (ILogdir & { in_job: boolean })[];
}

export interface IJobs {
  jobs: IJob[];
  available: boolean;
  error: string | null;
  searching: boolean;
}

export interface IStock {
  pid: number;
  port: number;
  request: BoardRequest | null;
}

export interface IEnvironment {
  name: string;
  label: string;
  default: boolean;
}

/** The server half is not installed, or not enabled. */
export class ServerMissingError extends Error {}

export const isActive = (board: IBoard): boolean =>
  board.state === 'starting' || board.state === 'running';

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);

export class Api {
  constructor(private _settings: ServerConnection.ISettings) {}

  boardUrl = (id: number): string =>
    `${URLExt.join(this._settings.baseUrl, 'tensorboard', String(id))}/`;

  boards = () => this._json<{ boards: IBoard[]; warnings: string[] }>('boards');
  open = (request: BoardRequest) => this._json<IBoard>('boards', 'POST', request);
  stop = (id: number) => this._json<IBoard>(`boards/${id}/stop`, 'POST');
  restart = (id: number) => this._json<IBoard>(`boards/${id}/restart`, 'POST');
  mirror = (id: number, directory: string) =>
    this._json<IBoard>(`boards/${id}/mirror`, 'POST', { directory });
  forget = (id: number) => this._request(`boards/${id}`, 'DELETE');
  log = async (id: number) => (await this._request(`boards/${id}/log`)).text();
  logdirs = () => this._json<ISearch>('logdirs?quick=1');
  near = (path: string) => this._json<ISearch>(`logdirs?${query('near', path)}`);
  completions = (path: string) =>
    this._json<{ completions: string[] }>(`completions?${query('path', path)}`);
  environments = () => this._json<{ environments: IEnvironment[] }>('environments');
  jobs = () => this._json<IJobs>('jobs');
  stock = () => this._json<{ stock: IStock[] }>('stock');
  endStock = (pid: number) => this._request(`stock/${pid}`, 'DELETE');
  prewarm = () => this._request('prewarm', 'POST');

  private async _json<T>(route: string, method?: string, body?: object): Promise<T> {
    return (await (await this._request(route, method, body)).json()) as T;
  }

  private async _request(route: string, method = 'GET', body?: object): Promise<Response> {
    const url = `${URLExt.join(this._settings.baseUrl, 'api/tensorboard')}/${route}`;
    const init = { method, body: body && JSON.stringify(body) };
    const response = await ServerConnection.makeRequest(url, init, this._settings);
    if (response.ok) {
      return response;
    }
    const answer = (await response.json().catch(() => ({}))) as { message?: string };
    if (response.status === 404 && (route === 'boards' || !answer.message)) {
      throw new ServerMissingError('The jupyter-tb-hpc server extension is not running.');
    }
    throw new Error(answer.message ?? `${response.status} ${response.statusText}`);
  }
}

/** Unlike `encodeURIComponent`, this does not throw on a name that is not UTF-8. */
function query(name: string, value: string): string {
  return new URLSearchParams({ [name]: value }).toString();
}
