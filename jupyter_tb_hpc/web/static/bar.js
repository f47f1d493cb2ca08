// The line above TensorBoard's page that says what the board did with its points, and changes the
// view. It is for boards that have no JupyterLab toolbar.

import { exportCaption, exportLabel, factsOf } from './facts.js';
import { placeAbove } from './tensorboard.js';
import { formatNumber, hasRange, parseRange, viewAt, withView } from './view.js';

const STYLE = `
  #tb-hpc-bar {
    --text: #212121; --quiet: #616161; --line: #bdbdbd; --bad: #c62828;
    display: flex; flex: none; flex-wrap: wrap; gap: 2px 12px; align-items: center;
    padding: 3px 10px; background: #f5f5f5; color: var(--text); font: 12px/20px system-ui;
  }
  .dark-mode #tb-hpc-bar {
    --text: #eee; --quiet: #bdbdbd; --line: #616161; --bad: #ef9a9a;
    background: #212121; color-scheme: dark;
  }
  #tb-hpc-bar :is(form, label) { display: flex; gap: 4px; align-items: center; }
  #tb-hpc-bar :is(button, input[type=text]) {
    padding: 0 6px; border: 1px solid var(--line); border-radius: 2px;
    background: none; color: inherit; font: inherit;
  }
  #tb-hpc-bar input[type=text] { width: 9ch; }
  #tb-hpc-bar input[type=checkbox] { margin: 0; }
  #tb-hpc-bar button { cursor: pointer; white-space: nowrap; }
  #tb-hpc-bar [name=export] { margin-left: auto; }
  #tb-hpc-bar .facts { display: contents; color: var(--quiet); cursor: help; }
  #tb-hpc-bar [role=alert] { flex-basis: 100%; color: var(--bad); overflow-wrap: anywhere; }
  #tb-hpc-bar :is([hidden], [role=alert]:empty) { display: none !important; }`;

const MARKUP = `
  <style>${STYLE}</style>
  <form autocomplete="off">
    Steps <input type="text" name="from" aria-label="From step" placeholder="first">
    to <input type="text" name="to" aria-label="To step" placeholder="last">
    <button name="apply" hidden>Apply</button>
    <button name="all" type="button">All steps</button>
  </form>
  <strong role="status" hidden>No points in these steps</strong>
  <span class="facts"></span>
  <label><input type="checkbox" name="superseded" autocomplete="off">Show superseded</label>
  <button name="export"></button>
  <span role="alert"></span>`;

// Another view is another page, so this never changes.
const view = viewAt(location.href);
const bar = Object.assign(document.createElement('div'), { id: 'tb-hpc-bar', innerHTML: MARKUP });
const control = name => bar.querySelector(`[name=${name}]`);
let shownFacts = '';

function showProblem(text) {
  bar.querySelector('[role=alert]').textContent = text;
}

function changeView(changes) {
  const address = withView(location.href, { ...view, ...changes });
  if (address === withView(location.href, view)) {
    resetFields();
  } else {
    location.replace(address);
  }
}

function resetFields() {
  control('from').value = formatNumber(view.from);
  control('to').value = formatNumber(view.to);
  control('apply').hidden = true;
  showProblem('');
}

function applyRange(event) {
  event.preventDefault();
  try {
    changeView(parseRange(control('from').value, control('to').value));
  } catch (error) {
    showProblem(error.message);
  }
}

async function exportPoints() {
  const href = new URL('scalars', import.meta.url).href;
  showProblem('');
  control('export').disabled = true;
  control('export').textContent = 'Preparing…';
  try {
    // A browser does not say why a download was refused, so ask first.
    const response = await fetch(href, { cache: 'no-store' });
    if (response.ok) {
      await response.body.cancel();
      Object.assign(document.createElement('a'), { href, download: '' }).click();
    } else {
      showProblem((await response.json()).message);
    }
  } catch {
    showProblem('Jupyter refused, or is not running. Log in again.');
  }
  control('export').disabled = false;
  control('export').textContent = exportLabel(view);
}

/** Follow the board's status. The bar is in the page only while it has something to say. */
export function showBar(board) {
  // A board that sleeps or wakes has no counts, but its charts stay on screen.
  if (board.state !== 'running') {
    return;
  }
  const facts = factsOf(board, view);
  const hasViews = board.superseded !== null;
  if (!hasViews || !(facts.length || hasRange(view) || view.superseded)) {
    bar.remove();
    return;
  }
  // Drawing them anew at each poll would close a tooltip that is being read.
  if (JSON.stringify(facts) !== shownFacts) {
    shownFacts = JSON.stringify(facts);
    const spans = facts.map(({ text, detail }) =>
      Object.assign(document.createElement('span'), { textContent: text, title: detail })
    );
    bar.querySelector('.facts').replaceChildren(...spans);
  }
  bar.querySelector('[role=status]').hidden = !board.is_range_empty;
  bar.querySelector('label').hidden =
    !board.superseded && !board.superseded_others && !view.superseded;
  if (!bar.isConnected) {
    placeAbove(bar);
  }
}

bar.setAttribute('role', 'group');
bar.setAttribute('aria-label', 'Points shown');
resetFields();
control('all').hidden = !hasRange(view);
control('superseded').checked = view.superseded;
control('export').textContent = exportLabel(view);
control('export').title = exportCaption(view);

const form = bar.querySelector('form');
form.addEventListener('submit', applyRange);
form.addEventListener('input', () => (control('apply').hidden = false));
form.addEventListener('keydown', event => event.key === 'Escape' && resetFields());
control('all').addEventListener('click', () => changeView({ from: null, to: null }));
control('superseded').addEventListener('change', ({ target }) =>
  changeView({ superseded: target.checked })
);
control('export').addEventListener('click', exportPoints);
