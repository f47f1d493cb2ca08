// Keeps the view. TensorBoard's address holds most of it; this adds the runs that Time Series shows
// and the horizontal axes, and saves the address with the board.

import { AXES, USUAL_AXIS } from './axes.js';
import { hasClickedRuns, runTicks, toggleAllRuns, toggleRun } from './tensorboard.js';

const TICKS = 'runTicks';
const LOOK_INTERVAL = 250;
const TOGGLING_TIME = 100; // in one look, so that the page stays alive
const MOST_TRIES = 4;
const MANY_RUNS = 500; // TensorBoard ticks new runs only while it has no more than these
// Stands for all runs that are not listed. It names the board, since a view can pass to another.
const OTHERS = /\/\d+(?=\/(experiment\/[^/]*\/)?$)/.exec(location.pathname)?.[0];

const hashParts = () => location.hash.slice(1).split('&');

function readFromHash(key) {
  const part = hashParts().find(part => part.startsWith(`${key}=`));
  return part?.slice(key.length + 1);
}

/** A `text` of null takes the key out. Other keys keep their places. */
function writeToHash(key, text) {
  if (text === (readFromHash(key) ?? null)) {
    return;
  }
  const parts = hashParts().filter(part => !part.startsWith(`${key}=`));
  if (text !== null) {
    parts.push(`${key}=${text}`);
  }
  history.replaceState(history.state, '', `#${parts.join('&')}`);
}

/** The tick of `OTHERS`, and by run those that differ from it. */
function ticksInAddress() {
  try {
    const ticks = JSON.parse(decodeURIComponent(readFromHash(TICKS) ?? '[]'));
    // Released links with a range have null in the place of `OTHERS`.
    return new Map(ticks.map(([run, isTicked]) => [run ?? OTHERS, isTicked]));
  } catch {
    return new Map();
  }
}

const chosen = ticksInAddress();
const wasChosen = chosen.size > 0;
// TensorBoard's own choice depends on how many runs it had read by then, so it cannot be relied on.
const savedOthers = chosen.get(OTHERS);
chosen.delete(OTHERS);
let others = savedOthers;
const seen = new Set();
const pending = new Map(); // runs whose ticks are yet to be restored, with the tries so far

function restoreTicks(ticks) {
  const wrong = [...ticks.keys()].filter(
    run => ticks.get(run) !== chosen.get(run) && pending.has(run)
  );
  if (wrong.length > 1 + ticks.size / 2 && wrong.every(run => pending.get(run) < 2)) {
    // Each click redraws every chart, so few clicks it must be. From some to none takes two.
    for (const [run, isTicked] of ticks) {
      chosen.set(run, pending.has(run) ? chosen.get(run) : isTicked);
      pending.set(run, (pending.get(run) ?? 0) + 1);
    }
    toggleAllRuns();
    return;
  }
  const end = Date.now() + TOGGLING_TIME;
  for (const run of wrong) {
    if (Date.now() < end) {
      pending.set(run, pending.get(run) + 1);
      toggleRun(run);
    }
  }
}

function meet(run, isTicked) {
  seen.add(run);
  others = seen.size <= MANY_RUNS && (others ?? isTicked);
  // A double click also unticks the runs that the filter hides, and that must stand.
  if (!chosen.has(run) && savedOthers !== undefined && !hasClickedRuns()) {
    chosen.set(run, savedOthers);
  }
  if (chosen.has(run)) {
    pending.set(run, 0);
  }
}

function followTicks() {
  const ticks = runTicks();
  for (const [run, isTicked] of ticks) {
    if (!seen.has(run)) {
      meet(run, isTicked);
    }
    if (pending.has(run) && isTicked !== chosen.get(run) && pending.get(run) < MOST_TRIES) {
      continue;
    }
    pending.delete(run);
    chosen.set(run, isTicked);
  }
  restoreTicks(ticks);
  if (ticks.size && (wasChosen || hasClickedRuns())) {
    putTicksInAddress();
  }
}

function putTicksInAddress() {
  const listed = [...chosen].filter(([, isTicked]) => isTicked !== others);
  const text = encodeURIComponent(JSON.stringify([[OTHERS, others], ...listed]));
  writeToHash(TICKS, listed.length ? text : null);
}

/** Gives an axis the choice in the address once its dashboard is there, and then follows it. */
async function keepAxis(axis) {
  const nextLook = () => new Promise(resolve => setTimeout(resolve, LOOK_INTERVAL));
  let choice = readFromHash(axis.key);
  while (!axis.isThere()) {
    await nextLook();
  }
  if (choice) {
    await axis.choose(choice);
  }
  function follow() {
    choice = axis.read() || choice || USUAL_AXIS;
    writeToHash(axis.key, choice === USUAL_AXIS ? null : choice);
  }
  setInterval(follow, LOOK_INTERVAL);
  addEventListener('click', follow, { capture: true }); // it may close the control's pane
}

function currentView() {
  const address = new URL(location.href);
  for (const name of ['darkMode', 'token']) {
    address.searchParams.delete(name);
  }
  return address.pathname.replace(/^.*\/tensorboard\/\d+\//, '') + address.search + address.hash;
}

export function keepView(savedView) {
  let saved = savedView;
  let lastSeen;
  AXES.forEach(keepAxis);
  function save(keepalive) {
    if (currentView() !== saved && location.hash) {
      saved = currentView();
      const url = new URL('view', import.meta.url);
      // The view then lasts only in the address. Somebody who may only read gets here too.
      fetch(url, { method: 'POST', body: saved, keepalive }).catch(() => undefined);
    }
  }
  setInterval(() => {
    if (!document.hidden) {
      followTicks();
    }
    if (currentView() === lastSeen) {
      save(false);
    } else {
      // JupyterLab's tab keeps a view of its own, since other pages save theirs with the board too.
      window.frameElement?.dispatchEvent(new Event('tb-hpc:view', { bubbles: true }));
    }
    lastSeen = currentView();
  }, LOOK_INTERVAL);
  addEventListener('pagehide', () => save(true));
}
