// Watches the answers that TensorBoard's page gets.
//
// TensorBoard takes it that logs only grow. Time Series marks each run of a card as loading, and
// clears the mark only for runs that the answer holds. It never asks again for a card with such a
// mark, and never drops a curve. The older dashboards throw errors once a run or a tag is gone.
// So the worker lists exactly the curves that it would draw in the view, and a page that has been
// told of something, and then gets an answer without it, is beyond repair. The comparison is made
// here in the page, so that it holds across a worker's restart.

import { BOARD_URL } from '../shared/server';
import { shownDashboard } from './tensorboard';

const DATA_ROUTE = /\/data\/(.+)$/;
const RUNS = 'runs';
const CARD = 'plugin/timeseries/timeSeries';
const CARD_TAGS = 'plugin/timeseries/tags';
const HPARAMS_COLUMNS = 'plugin/hparams/experiment';
const DASHBOARD_TAGS =
  /^plugin\/(scalars|images|audio|histograms|distributions|text|pr_curves)\/tags$/;
// While one of these is under way, TensorBoard's reload button leaves it out.
const SKIPPED_WHILE_PENDING = [RUNS, 'plugins_listing', CARD, CARD_TAGS];

/** Tags by run, or runs by tag. The inner names are an array, or the keys of an object. */
type NestedNames = Record<string, string[] | object>;

interface ICardTags {
  scalars?: { runTagInfo: NestedNames };
  histograms?: { runTagInfo: NestedNames };
  images?: { tagRunSampledInfo: NestedNames };
}

interface ICard {
  plugin: string;
  tag: string;
  runToSeries?: object;
}

/** For each list, the names that the page was told of, with the count of requests at that time. */
const knownNames = new Map<string, Map<string, number>>();
let requestCount = 0;
let pendingCount = 0;
let hasFailure = false;
let addressAtLoss: string | null = null;
let hparamsColumns: { url: string; text: string } | undefined;
let onLoss: () => void;

/** Whether only a new page can show the logs as they are. */
export const isBeyondRepair = (): boolean => addressAtLoss !== null;

/** The page's address just before it got beyond repair. */
export const lastSoundAddress = (): string => addressAtLoss ?? location.href;

/** Whether a reload would leave out something, because that is being fetched already. */
export const isFetching = (): boolean => pendingCount > 0;

/** Whether a request has failed since `forgetFailures`. */
export const hasFailed = (): boolean => hasFailure;

export function forgetFailures(): void {
  hasFailure = false;
}

/** Must run before the page's first request. It calls `listener` at the first answer with a loss. */
export function watchAnswers(listener: () => void): void {
  onLoss = listener;
  addEventListener('tb-hpc:reload', () => void checkHparamsColumns());
  // TensorBoard adds its listeners after `open`, so ours see each answer first.
  const open = Reflect.get(XMLHttpRequest.prototype, 'open');
  XMLHttpRequest.prototype.open = function (method: string, url: string | URL, ...rest: unknown[]) {
    const path = new URL(url, location.href).pathname;
    const route = DATA_ROUTE.exec(path.slice(BOARD_URL.pathname.length - 1))?.[1];
    if (route) {
      watch(this, route);
    }
    Reflect.apply(open, this, [method, url, ...rest]);
  };
}

function watch(request: XMLHttpRequest, route: string): void {
  requestCount += 1;
  const requestNumber = requestCount;
  for (const type of ['load', 'error']) {
    request.addEventListener(type, () => noteEnd(request, route, requestNumber));
  }
  if (SKIPPED_WHILE_PENDING.includes(route)) {
    request.addEventListener('loadstart', () => (pendingCount += 1));
    request.addEventListener('loadend', () => (pendingCount -= 1));
  }
}

function noteEnd(request: XMLHttpRequest, route: string, requestNumber: number): void {
  if (request.status === 0 || request.status >= 400) {
    hasFailure = true;
    if (route === RUNS) {
      // The older dashboards never ask for the runs again. A new page must wait for the server.
      addressAtLoss ??= location.href;
    }
  } else if (route === HPARAMS_COLUMNS && !request.responseURL.includes('defaultExperimentId')) {
    // With that id it is Time Series that asks, and it asks again at each reload.
    hparamsColumns = { url: request.responseURL, text: request.responseText };
  } else if ([RUNS, CARD, CARD_TAGS].includes(route) || DASHBOARD_TAGS.test(route)) {
    const body: unknown = request.response;
    readAnswer(route, typeof body === 'string' ? JSON.parse(body) : body, requestNumber);
  }
}

/** HParams asks for its columns and their values only once, and hides what is not among them. */
async function checkHparamsColumns(): Promise<void> {
  if (!hparamsColumns || shownDashboard()?.localName !== 'tf-hparams-dashboard') {
    return;
  }
  try {
    const response = await fetch(hparamsColumns.url, { method: 'POST', body: '{}' });
    if (!response.ok) {
      hasFailure = true;
    } else if ((await response.text()) !== hparamsColumns.text) {
      noteLoss();
    }
  } catch {
    hasFailure = true;
  }
}

function noteLoss(): void {
  if (!isBeyondRepair()) {
    addressAtLoss = location.href;
    onLoss();
  }
}

function readAnswer(route: string, answer: unknown, requestNumber: number): void {
  if (route === RUNS) {
    compare(route, answer as string[], requestNumber);
  } else if (route === CARD_TAGS) {
    const { scalars, histograms, images } = answer as ICardTags;
    compare('scalar cards', namesIn(scalars?.runTagInfo), requestNumber);
    compare('histogram cards', namesIn(histograms?.runTagInfo), requestNumber);
    compare('image cards', namesIn(images?.tagRunSampledInfo), requestNumber);
    for (const [run, tag] of pairsIn(scalars?.runTagInfo)) {
      learn(`card ${tag}`, [run]);
    }
  } else if (route === CARD) {
    // Other cards are of one run each, and the worker has them fail if that run is missing.
    for (const card of (answer as ICard[]).filter(card => card.plugin === 'scalars')) {
      compare(`card ${card.tag}`, Object.keys(card.runToSeries ?? {}), requestNumber);
    }
  } else {
    compare(route, namesIn(answer as NestedNames), requestNumber);
  }
}

/** Answers can overtake each other, so one need hold only what was known when it was asked for. */
function compare(list: string, names: string[], requestNumber: number): void {
  const present = new Set(names);
  for (const [name, learnedAt] of knownNames.get(list) ?? []) {
    if (learnedAt < requestNumber && !present.has(name)) {
      noteLoss();
    }
  }
  learn(list, names);
}

function learn(list: string, names: string[]): void {
  const known = knownNames.get(list) ?? new Map<string, number>();
  for (const name of names) {
    if (!known.has(name)) {
      known.set(name, requestCount);
    }
  }
  knownNames.set(list, known);
}

function pairsIn(nested?: NestedNames): (readonly [string, string])[] {
  return Object.entries(nested ?? {}).flatMap(([outer, inner]) => {
    const names = Array.isArray(inner) ? (inner as string[]) : Object.keys(inner);
    return names.map(name => [outer, name] as const);
  });
}

function namesIn(nested?: NestedNames): string[] {
  return pairsIn(nested).map(pair => JSON.stringify(pair));
}
