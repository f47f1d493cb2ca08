// Starts a board's Runs page, and keeps its choices in its address and with the board.

import noteStyle from '../../style/note.css';
import { h } from '../shared/dom';
import { StatusPoller } from '../shared/poller';
import { BOARD_URL, routeUrl } from '../shared/server';
import {
  hashFromOldDashboard,
  IS_IN_TAB,
  namesOldDashboard,
  RUN_KEY,
  RUNS,
  savedChoicesIn,
  valueIn,
  withoutOldDashboard,
  withSameTheme
} from '../shared/sides';
import { followTheme, wantsDark } from '../shared/theme';
import { choicesFrom, hashOf, IChoices } from './choices';
import { RunsPage } from './page';
import { useSystemTheme, useTheme } from './screen';

const SAVING_DELAY = 300; // milliseconds

// What was last saved with the board, for TensorBoard and for Runs.
const { view = '', runsView = '' } = document.documentElement.dataset;
let savedPlace = runsView;
let savingTimer: number | undefined;

/** The choices in the address. A bare link gets those that the board last had. */
function startingChoices(): IChoices {
  const inLink = savedChoicesIn(location.hash);
  if (inLink) {
    return choicesFrom(inLink);
  }
  const old = savedChoicesIn(view) && hashFromOldDashboard(new URL(view, BOARD_URL).href);
  const saved = choicesFrom(savedChoicesIn(runsView || old || ''));
  // A tag that we chose on an earlier visit may not be the likeliest result any more.
  const hasOnlyOurs = saved.isTagOurs && saved.tags.length === 1;
  return hasOnlyOurs ? { ...saved, tags: [], isTagOurs: false } : saved;
}

function save(keepalive: boolean): void {
  const place = RUNS + hashOf(page.session.choices);
  if (place !== savedPlace) {
    savedPlace = place;
    // If this fails, as for somebody who may only read, the choices last only in the address.
    fetch(routeUrl('_hpc/view'), { method: 'POST', body: place, keepalive }).catch(() => null);
  }
}

function keep(choices: IChoices): void {
  history.replaceState(null, '', hashOf(choices));
  window.frameElement?.dispatchEvent(new Event('tb-hpc:view', { bubbles: true }));
  clearTimeout(savingTimer);
  savingTimer = setTimeout(() => save(false), SAVING_DELAY);
}

/** A link may name a run, as the notice of a NaN does. No filter may hide that one. */
function followHash(choices: IChoices): void {
  const run = valueIn(location.hash, RUN_KEY);
  page.session.choose(run === null ? choices : { ...choices, filter: '' });
  if (run !== null) {
    page.reveal(run);
  }
}

function linkToTensorBoard(): HTMLElement {
  const place = namesOldDashboard(view) ? withoutOldDashboard(view) : '';
  return h('a', { href: withSameTheme(new URL(place, BOARD_URL), location).href }, 'TensorBoard');
}

const isDark = wantsDark();
if (isDark === undefined) {
  useSystemTheme();
} else {
  useTheme(isDark);
  followTheme(useTheme);
}
document.head.append(h('style', {}, noteStyle));
const page = new RunsPage(startingChoices(), keep, IS_IN_TAB ? null : linkToTensorBoard());
followHash(page.session.choices);
new StatusPoller(page.session).start();
addEventListener('hashchange', () => {
  const inLink = savedChoicesIn(location.hash);
  followHash(inLink ? choicesFrom(inLink) : page.session.choices);
});
addEventListener('pagehide', () => save(true));
