// Keeps the view. TensorBoard's address holds most of it; this adds the runs that Time Series shows,
// and saves the address with the board.

import { runTicks, toggleAllRuns, toggleRun } from './tensorboard.js';

const TICKS = 'runTicks';
const LOOK_INTERVAL = 250;
const TOGGLING_TIME = 100; // in one look, so that the page stays alive
const MOST_TRIES = 3;

const hashParts = () => location.hash.slice(1).split('&');
const isOurs = part => part.startsWith(`${TICKS}=`);

/** By run, the ticks that differ from TensorBoard's own choice. */
function ticksInAddress() {
  try {
    const text =
      hashParts()
        .find(isOurs)
        ?.slice(TICKS.length + 1) ?? '[]';
    return new Map(JSON.parse(decodeURIComponent(text)));
  } catch {
    return new Map();
  }
}

const chosen = ticksInAddress();
const usual = new Map(); // each run's tick when it was first seen
const pending = new Map(); // runs whose ticks are yet to be restored, with the tries so far

function restoreTicks(ticks) {
  const wrong = [...ticks.keys()].filter(
    run => ticks.get(run) !== chosen.get(run) && pending.has(run)
  );
  if (wrong.length > 1 + ticks.size / 2 && wrong.every(run => !pending.get(run))) {
    // Each click redraws every chart, so few clicks it must be.
    for (const [run, isTicked] of ticks) {
      chosen.set(run, pending.has(run) ? chosen.get(run) : isTicked);
      pending.set(run, 1);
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

function followTicks() {
  const ticks = runTicks();
  for (const [run, isTicked] of ticks) {
    if (!usual.has(run)) {
      usual.set(run, isTicked);
      if (chosen.has(run)) {
        pending.set(run, 0);
      }
    }
    if (pending.has(run) && isTicked !== chosen.get(run) && pending.get(run) < MOST_TRIES) {
      continue;
    }
    pending.delete(run);
    if (isTicked === usual.get(run)) {
      chosen.delete(run);
    } else {
      chosen.set(run, isTicked);
    }
  }
  restoreTicks(ticks);
  const others = hashParts().filter(part => !isOurs(part));
  const ours = `${TICKS}=${encodeURIComponent(JSON.stringify([...chosen]))}`;
  const hash = (chosen.size ? [...others, ours] : others).join('&');
  if (ticks.size && hash !== location.hash.slice(1)) {
    history.replaceState(history.state, '', `#${hash}`);
  }
}

function currentView() {
  const address = new URL(location.href);
  for (const name of ['darkMode', 'token']) {
    address.searchParams.delete(name);
  }
  return address.pathname.replace(/^.*\/tensorboard\/\d+\//, '') + address.search + address.hash;
}

export function keepView(savedView) {
  let [saved, lastSeen] = [savedView, savedView];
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
    }
    lastSeen = currentView();
  }, LOOK_INTERVAL);
  addEventListener('pagehide', () => save(true));
}
