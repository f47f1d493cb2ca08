// The Horizontal Axis of each dashboard that has one, which TensorBoard itself does not keep.
// Each has `read`, which gives nothing while its control is not in the page, and `choose`.

import { unseen } from './tensorboard.js';

const SETTINGS_BUTTON = 'metrics-main-view .settings-button';
const MENU = 'metrics-main-view .x-axis-type mat-select';
const OPTIONS = '.cdk-overlay-pane mat-option';
const MOST_FRAMES = 120;

/** The element, once TensorBoard has drawn it, or null if it does not. */
async function drawn(selector) {
  for (let frame = 0; frame < MOST_FRAMES; frame += 1) {
    await new Promise(requestAnimationFrame);
    if (document.querySelector(selector)) {
      break;
    }
  }
  return document.querySelector(selector);
}

// The choices differ between versions, so each goes by its own words.
const nameIn = element => element?.textContent.trim().toLowerCase().replace(/\W+/g, '-');

const timeSeriesAxis = {
  key: 'timeSeriesAxis',
  isThere: () => Boolean(document.querySelector(SETTINGS_BUTTON)),
  read: () => nameIn(document.querySelector(MENU)),
  choose: name =>
    unseen(async () => {
      const toggleSettings = () => document.querySelector(SETTINGS_BUTTON)?.click();
      const wasClosed = !document.querySelector(MENU);
      if (wasClosed) {
        toggleSettings();
      }
      const trigger = await drawn(`${MENU} [class*=select-trigger]`);
      trigger?.click();
      await drawn(OPTIONS);
      const options = [...document.querySelectorAll(OPTIONS)];
      const wanted = options.find(option => nameIn(option) === name);
      (wanted ?? options[0])?.click(); // any choice closes the menu, and the first is Step
      await drawn(MENU);
      if (wasClosed) {
        toggleSettings();
      }
    })
};

const BUTTON_IDS = new Map([
  ['step', 'step'],
  ['relative', 'relative'],
  ['wall', 'wall_time']
]);

/** The older dashboards have a row of buttons. */
function olderAxis(key, dashboardName) {
  function buttons() {
    const dashboard = document.querySelector(dashboardName)?.shadowRoot;
    return dashboard?.querySelector('#wall_time')?.closest('tf-option-selector');
  }
  return {
    key,
    isThere: () => Boolean(buttons()),
    read: () => [...BUTTON_IDS].find(([, id]) => id === buttons()?.selectedId)?.[0],
    choose: name => {
      buttons().selectedId = BUTTON_IDS.get(name) ?? 'step';
    }
  };
}

export const AXES = [
  timeSeriesAxis,
  olderAxis('scalarsAxis', 'tf-scalar-dashboard'),
  olderAxis('customScalarsAxis', 'tf-custom-scalar-dashboard'),
  olderAxis('distributionsAxis', 'tf-distribution-dashboard')
];
export const USUAL_AXIS = 'step';
