// Runs in TensorBoard's page, which by itself fetches its data only once.
// While the page can be seen, this reloads the data whenever the logs have changed. If they
// have lost something, TensorBoard cannot follow (see answers.js), and the whole page is renewed.
/* global tbHpcSavedView */
(() => {
  const QUICKEST = 1000;
  const USUAL = 5000;
  const SLOWEST = 30000;
  const FETCH_LEAD = 300;
  // Reloading fetches every open chart whole, so a page with much data does it less often.
  const BYTES_PER_SECOND = 8000;
  const LONGEST_REST = 120000;
  const ASLEEP_NOTE = 'This board is asleep, so it does not refresh. Click in it to wake it.';
  const UNREACHABLE_NOTE =
    'Jupyter cannot be reached, so these charts are not refreshed. Check that it runs, and that ' +
    'you are logged in.';
  const startedAt = Date.now();
  const statusUrl = new URL('status', document.currentScript.src).href;
  // JupyterLab's own tab shows warnings and the view in its toolbar.
  const hasToolbar = window.frameElement?.classList.contains('tbhpc-frame');
  // These are modules of their own, so that refreshing goes on if one of them fails.
  const bar = hasToolbar ? null : import('./bar.js');
  const alarm = window.frameElement ? import('./alarm.js') : null;
  // This script runs before TensorBoard starts, which replaces the history's state.
  const { tbHpc: handedOn, ...historyState } = history.state ?? {};
  if (handedOn) {
    history.replaceState(historyState, '');
  }
  let page;
  let answers;
  let cards;
  let renewal;
  const parts = ['./tensorboard.js', './answers.js', './cards.js', './renewal.js'];
  Promise.all(parts.map(name => import(name))).then(modules => {
    [page, answers, cards, renewal] = modules;
    if (handedOn) {
      renewal.restoreArrangement(handedOn.arrangement);
    }
    cards.keepScalarsFitted();
    cards.openLateGroups();
    import('./narrow.js').then(narrow => narrow.makeRoomForCharts());
    import('./links.js').then(links => page.repairLinks(links.repairedLink));
    import('./theme.js').then(theme => theme.followTheme(page.useTheme));
    import('./memory.js').then(memory => memory.keepView(tbHpcSavedView));
  });
  let attention;
  import('./attention.js').then(module => (attention = module));
  let lastRevision;
  let onScreen = true;
  let wasActive = false;
  let shownRevision;
  let shownNote = '';
  let pause = USUAL;
  let timer;
  let polledAt = 0;
  let reloadedAt = startedAt;
  let bytesSinceReload = 0;
  let showsAll = false; // whether the charts were fetched after the logs had been read
  let isPaused = handedOn?.isPaused ?? false;
  let reloadedParts = null; // the dashboard and cards that the last reload fetched, if there was one
  let wasAskedFor = false; // whether the user has asked for a reload since the last poll
  let isHolding = false; // new data waits, because it would undo what the user has set
  const pauseButton = Object.assign(document.createElement('button'), { id: 'tb-hpc-pause' });

  const canBeSeen = () => onScreen && !document.hidden && innerWidth > 0;

  function showPauseButton() {
    const [label, title] = isPaused
      ? ['Resume', 'Refreshing is paused']
      : isHolding
        ? ['Show new data', 'It waits, since it would reset a slider or a menu']
        : ['Pause', 'Stop refreshing while you look'];
    Object.assign(pauseButton, { textContent: label, title });
    pauseButton.toggleAttribute('data-holding', isPaused || isHolding);
    page?.placeBesideReload(pauseButton);
  }

  pauseButton.addEventListener('click', () => {
    if (isPaused || isHolding) {
      [isPaused, isHolding] = [false, false];
      reloadData(lastRevision, showsAll);
      wasAskedFor = true;
    } else {
      isPaused = true;
    }
    showPauseButton();
  });

  function showNote(text) {
    if (text === shownNote) {
      return;
    }
    shownNote = text;
    document.getElementById('tb-hpc-note')?.remove();
    if (!text) {
      return;
    }
    const note = document.createElement('div');
    note.id = 'tb-hpc-note';
    note.setAttribute('role', 'status');
    note.style.cssText =
      'position:fixed;inset:auto 12px 12px;z-index:9999;display:flex;gap:12px;' +
      'align-items:start;justify-content:space-between;max-height:30vh;overflow:auto;' +
      'padding:10px 14px;border-radius:4px;background:#fff3e0;color:#3e2723;' +
      'box-shadow:0 1px 6px #0005;font:13px/1.5 system-ui;white-space:pre-line';
    const close = document.createElement('button');
    close.textContent = 'Dismiss';
    close.addEventListener('click', () => note.remove());
    note.append(text, close);
    document.body.append(note);
  }

  function renewPage() {
    renewal.renewPage({ isPaused, arrangement: renewal.arrangement() });
  }

  /** Whether the page may show something else than a new one would. */
  function isOutdated(revision) {
    if (!page || !revision) {
      return false;
    }
    const wasLeftOut = part => reloadedParts && !reloadedParts.has(part);
    return (
      revision !== shownRevision ||
      answers.isBeyondRepair() ||
      answers.hasFailed() ||
      cards.partsInSight().some(wasLeftOut)
    );
  }

  function reloadData(revision, isWhole) {
    if (answers.isBeyondRepair()) {
      renewPage();
    } else if (!answers.isFetching() && page.reloadData()) {
      shownRevision = revision;
      reloadedAt = Date.now();
      bytesSinceReload = 0;
      showsAll = isWhole;
    }
  }

  function noteReload({ detail }) {
    wasAskedFor = detail.isByUser;
    reloadedParts = new Set(cards.partsInSight());
    answers.forgetFailures();
  }

  /** A reload that breaks the page is followed by a new page at once, not at the next poll. */
  function noteLoss() {
    const isLeftAlone = !isPaused && !page?.holdsSomething() && !page?.isBeingTouched();
    if (page && (wasAskedFor || isLeftAlone)) {
      renewPage();
    }
  }

  function update(board) {
    if (['stopped', 'failed'].includes(board.state) || board.waiting) {
      location.reload();
      return;
    }
    const notes = board.state === 'asleep' ? [ASLEEP_NOTE, ...board.warnings] : board.warnings;
    showNote(hasToolbar ? '' : notes.join('\n'));
    if (board.revision && board.revision !== lastRevision) {
      lastRevision = board.revision;
      attention?.noteChange();
    }
    bar?.then(({ showBar }) => showBar(board));
    window.frameElement?.dispatchEvent(
      new CustomEvent('tb-hpc:status', { bubbles: true, detail: board })
    );
    const isBusy = board.state === 'starting' || Boolean(board.progress);
    // TensorBoard's own first fetch saw all that had been read before this script began.
    if (!isBusy && board.unchanged_for * 1000 > Date.now() - startedAt + FETCH_LEAD) {
      showsAll ||= shownRevision === undefined;
      shownRevision ??= board.revision;
    }
    const isNew = isOutdated(board.revision);
    wasAskedFor &&= answers.isFetching();
    // A restarted worker knows only some of the runs at first, which would pass for a loss.
    const isCatchingUp = isBusy && shownRevision && !shownRevision.startsWith(`${board.pid}:`);
    showsAll &&= !board.unresponsive;
    const earned = Math.min((1000 * bytesSinceReload) / BYTES_PER_SECOND, LONGEST_REST);
    // During a long load, redrawing at every poll would slow the load itself.
    const rest = reloadedAt + (showsAll ? earned : isBusy ? USUAL : 0) - Date.now();
    isHolding = isNew && Boolean(page?.holdsSomething());
    showPauseButton();
    const mayChange = !isPaused && !isHolding && !page?.isBeingTouched();
    if (isNew && rest <= 0 && mayChange && !isCatchingUp) {
      reloadData(board.revision, !isBusy && !board.unresponsive);
    }
    if (board.state === 'running' && !isBusy && board.superseded !== null) {
      alarm?.then(module => module.lookForNonFinite(board)).catch(() => undefined);
      if (mayChange) {
        dispatchEvent(new Event('tb-hpc:tick')); // a run falls quiet with no new data
      }
    }
    const isWriting = Date.now() / 1000 - (board.last_write ?? 0) < 300;
    const isLively = isNew || isWriting || board.empty || board.unresponsive;
    const wanted = isLively ? Math.max(rest, USUAL) : pause * 2;
    pause = isBusy ? QUICKEST : Math.min(wanted, SLOWEST);
  }

  async function poll() {
    clearTimeout(timer);
    if (!canBeSeen()) {
      return;
    }
    if (attention?.rests(resume)) {
      showNote(attention.RESTING_NOTE);
      return;
    }
    polledAt = Date.now();
    const url = wasActive ? `${statusUrl}?active` : statusUrl;
    wasActive = false;
    try {
      const response = await fetch(url);
      const answer = await response.json();
      if (response.ok) {
        update(answer);
      } else if (response.status === 404) {
        location.reload(); // the board was forgotten, as its page will say
      } else {
        wasActive = response.status === 429; // so that it wakes once there is room
        showNote(`These charts are not refreshed. ${answer.message}`);
      }
    } catch {
      showNote(UNREACHABLE_NOTE);
      pause = Math.min(pause * 2, SLOWEST);
    }
    clearTimeout(timer);
    timer = setTimeout(poll, pause);
  }

  function resume() {
    wasActive = true;
    poll();
  }

  function pollSoon() {
    clearTimeout(timer);
    timer = setTimeout(poll, Math.max(0, polledAt + QUICKEST - Date.now()));
  }

  new PerformanceObserver(list => {
    const charts = list.getEntries().filter(entry => entry.initiatorType === 'xmlhttprequest');
    bytesSinceReload += charts.reduce((sum, entry) => sum + entry.encodedBodySize, 0);
  }).observe({ type: 'resource', buffered: true });
  new IntersectionObserver(entries => {
    onScreen = entries.at(-1).isIntersecting;
    pollSoon();
  }).observe(document.documentElement);
  document.addEventListener('visibilitychange', pollSoon);
  addEventListener('resize', pollSoon);
  addEventListener('tb-hpc:reload', noteReload);
  addEventListener('tb-hpc:loss', noteLoss);
  for (const type of ['pointerdown', 'keydown', 'wheel']) {
    const noteActivity = () => {
      wasActive = true;
      if (Date.now() - polledAt > USUAL) {
        pollSoon();
      }
    };
    addEventListener(type, noteActivity, { capture: true, passive: true });
  }
})();
