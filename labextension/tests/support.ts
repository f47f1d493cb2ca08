import { ServerConnection } from '@jupyterlab/services';
import { nullTranslator } from '@jupyterlab/translation';

import { ApiClient, Board } from '../src/lab/api';

export const BASE_URL = 'https://hub.invalid/user/ada/';
export const trans = nullTranslator.load('jupyter-tb-hpc');

/** A client whose requests go to `fetch`, and never to a network. */
export function clientWith(
  fetch: (request: Request) => Promise<Response>,
  baseUrl = BASE_URL
): ApiClient {
  return new ApiClient(
    ServerConnection.makeSettings({ baseUrl, fetch: request => fetch(request as Request) })
  );
}

export function boardWith(fields: Partial<Board> = {}): Board {
  return {
    id: 70000,
    url: '/user/ada/tensorboard/70000/',
    title: 'mnist',
    name: null,
    logdirs: ['/data/mnist'],
    names: [],
    args: [],
    environment: null,
    job: null,
    node: null,
    mirror: null,
    mirror_state: null,
    mirror_age: null,
    job_ending: null,
    can_restart: true,
    state: 'running',
    waiting: null,
    error: null,
    warnings: [],
    unresponsive: null,
    pid: null,
    memory_bytes: null,
    cpu_percent: null,
    opened: 0,
    loader: null,
    progress: null,
    runs: null,
    last_write: null,
    empty: false,
    superseded: null,
    superseded_others: null,
    attempts: null,
    writers: null,
    thinned_above: null,
    ...fields
  };
}
