// Watches the answers that TensorBoard's page gets. It is loaded before that page's first request.
//
// TensorBoard takes it that logs only grow. Time Series marks each run of a card as loading, and
// clears the mark only for runs that the answer holds. It never asks again for a card with such a
// mark, and never drops a curve. The older dashboards throw errors once a run or a tag is gone.
// So a page that has been told of something, and then gets an answer without it, is beyond repair.

const DATA_ROUTE = /\/data\/(.+)$/;
const RUNS = 'runs';
const CARD = 'plugin/timeseries/timeSeries';
const CARD_TAGS = 'plugin/timeseries/tags';
const DASHBOARD_TAGS =
  /^plugin\/(scalars|images|audio|histograms|distributions|text|pr_curves)\/tags$/;
// While one of these is under way, TensorBoard's reload button leaves it out.
const SKIPPED_WHILE_PENDING = [RUNS, 'plugins_listing', CARD, CARD_TAGS];

/** By list, each name that the page has been told of, and the moment at which it was. */
const told = new Map();
let moment = 0;
let pendingCount = 0;
let hasFailure = false;
let addressAtLoss = null;

/** Whether only a new page can show the logs as they are. */
export const isBeyondRepair = () => addressAtLoss !== null;

/** The page's address just before it got beyond repair. */
export const lastSoundAddress = () => addressAtLoss ?? location.href;

/** Whether a reload would leave out something, because that is being fetched already. */
export const isFetching = () => pendingCount > 0;

/** Whether a request has failed since `forgetFailures`. */
export const hasFailed = () => hasFailure;

export function forgetFailures() {
  hasFailure = false;
}

function noteLoss() {
  if (!isBeyondRepair()) {
    addressAtLoss = location.href;
    dispatchEvent(new Event('tb-hpc:loss'));
  }
}

/** Answers can overtake each other, so one need hold only what was known when it was asked for. */
function compare(list, names, askedAt) {
  const known = told.get(list) ?? new Map();
  const present = new Set(names);
  for (const [name, toldAt] of known) {
    if (toldAt < askedAt && !present.has(name)) {
      noteLoss();
    }
  }
  learn(list, names);
}

function learn(list, names) {
  const known = told.get(list) ?? new Map();
  for (const name of names) {
    if (!known.has(name)) {
      known.set(name, moment);
    }
  }
  told.set(list, known);
}

/** The pairs in an object whose values are arrays of names, or objects with names for keys. */
function pairsIn(nested) {
  return Object.entries(nested ?? {}).flatMap(([outer, inner]) => {
    const names = Array.isArray(inner) ? inner : Object.keys(inner);
    return names.map(name => [outer, name]);
  });
}

const namesIn = nested => pairsIn(nested).map(pair => JSON.stringify(pair));

function readAnswer(route, answer, askedAt) {
  if (route === RUNS) {
    compare(route, answer, askedAt);
  } else if (route === CARD_TAGS) {
    compare('scalar cards', namesIn(answer.scalars?.runTagInfo), askedAt);
    compare('histogram cards', namesIn(answer.histograms?.runTagInfo), askedAt);
    compare('image cards', namesIn(answer.images?.tagRunSampledInfo), askedAt);
    for (const [run, tag] of pairsIn(answer.scalars?.runTagInfo)) {
      learn(`card ${tag}`, [run]);
    }
  } else if (route === CARD) {
    // Other cards are of one run each, and the worker has them fail if that run is missing.
    for (const card of answer.filter(card => card.plugin === 'scalars')) {
      compare(`card ${card.tag}`, Object.keys(card.runToSeries ?? {}), askedAt);
    }
  } else {
    compare(route, namesIn(answer), askedAt);
  }
}

function noteEnd(request, route, askedAt) {
  if (request.status === 0 || request.status >= 400) {
    hasFailure = true;
    if (route === RUNS) {
      // The older dashboards never ask for the runs again. A new page must wait for the server.
      addressAtLoss ??= location.href;
    }
  } else if ([RUNS, CARD, CARD_TAGS].includes(route) || DASHBOARD_TAGS.test(route)) {
    const body = request.response;
    readAnswer(route, typeof body === 'string' ? JSON.parse(body) : body, askedAt);
  }
}

function watch(request, route) {
  moment += 1;
  const askedAt = moment;
  for (const type of ['load', 'error']) {
    request.addEventListener(type, () => noteEnd(request, route, askedAt));
  }
  if (SKIPPED_WHILE_PENDING.includes(route)) {
    request.addEventListener('loadstart', () => (pendingCount += 1));
    request.addEventListener('loadend', () => (pendingCount -= 1));
  }
}

// TensorBoard adds its listeners after `open`, so ours see each answer first.
const open = XMLHttpRequest.prototype.open;
XMLHttpRequest.prototype.open = function (method, url, ...rest) {
  const board = new URL('..', import.meta.url).pathname;
  const path = new URL(url, location.href).pathname;
  const route = DATA_ROUTE.exec(path.slice(board.length - 1))?.[1];
  if (route) {
    watch(this, route);
  }
  return open.call(this, method, url, ...rest);
};
