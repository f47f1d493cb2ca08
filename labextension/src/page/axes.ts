// Keeps the Horizontal Axis of each dashboard in the address. TensorBoard itself does not keep it.

import { readFromHash, writeToHash } from './hash';
import { LOOK_INTERVAL, overhear } from '../shared/listening';
import { all, first, SETTINGS_BUTTON, withMenusHidden } from './tensorboard';

const MENU = 'metrics-main-view .x-axis-type mat-select';
const OPTIONS = '.cdk-overlay-pane mat-option';
const MOST_FRAMES = 120;
const USUAL_AXIS = 'step';

/** The control for the axis in one dashboard. */
interface IAxisControl {
  hashKey: string;
  isThere(): boolean;
  /** Gives nothing while the control is not in the page. */
  read(): string | undefined;
  choose(name: string): Promise<void> | void;
}

/** The element, once TensorBoard has drawn it, or null if it does not. */
async function drawn(selector: string): Promise<HTMLElement | null> {
  for (let frame = 0; frame < MOST_FRAMES; frame += 1) {
    await new Promise(requestAnimationFrame);
    if (first(selector)) {
      break;
    }
  }
  return first(selector);
}

// The choices differ between versions, so each goes by its own words.
const nameIn = (element: Element | null) =>
  element?.textContent.trim().toLowerCase().replace(/\W+/g, '-');

async function chooseInTimeSeries(name: string): Promise<void> {
  const wereSettingsClosed = !first(MENU);
  if (wereSettingsClosed) {
    first(SETTINGS_BUTTON)?.click();
  }
  const trigger = await drawn(`${MENU} [class*=select-trigger]`);
  trigger?.click();
  await drawn(OPTIONS);
  const options = all(OPTIONS);
  // Some choice must be made to close the menu, and the first is Step.
  const choice = options.find(option => nameIn(option) === name) ?? options[0];
  choice?.click();
  await drawn(MENU);
  if (wereSettingsClosed) {
    first(SETTINGS_BUTTON)?.click();
  }
}

const TIME_SERIES_CONTROL: IAxisControl = {
  hashKey: 'timeSeriesAxis',
  isThere: () => Boolean(first(SETTINGS_BUTTON)),
  read: () => nameIn(first(MENU)),
  choose: name => withMenusHidden(() => chooseInTimeSeries(name))
};

const BUTTON_IDS = new Map([
  ['step', 'step'],
  ['relative', 'relative'],
  ['wall', 'wall_time']
]);

/** The older dashboards have a row of buttons. */
function olderControl(hashKey: string, dashboard: string): IAxisControl {
  function buttons() {
    const wallButton = first(dashboard)?.shadowRoot?.querySelector('#wall_time');
    return wallButton?.closest<Element & { selectedId: string }>('tf-option-selector');
  }
  return {
    hashKey,
    isThere: () => Boolean(buttons()),
    read: () => [...BUTTON_IDS].find(([, id]) => id === buttons()?.selectedId)?.[0],
    choose: name => {
      const row = buttons();
      if (row) {
        row.selectedId = BUTTON_IDS.get(name) ?? 'step';
      }
    }
  };
}

/** Gives a control the choice in the address once its dashboard is there, and then follows it. */
async function keepAxis(control: IAxisControl): Promise<void> {
  let choice = readFromHash(control.hashKey);
  while (!control.isThere()) {
    await new Promise(resolve => setTimeout(resolve, LOOK_INTERVAL));
  }
  if (choice) {
    await control.choose(choice);
  }
  function follow(): void {
    choice = control.read() || choice || USUAL_AXIS;
    writeToHash(control.hashKey, choice === USUAL_AXIS ? null : choice);
  }
  setInterval(follow, LOOK_INTERVAL);
  overhear(['click'], follow); // A click may close the pane that holds the control.
}

export function keepAxes(): void {
  void keepAxis(TIME_SERIES_CONTROL);
  void keepAxis(olderControl('scalarsAxis', 'tf-scalar-dashboard'));
  void keepAxis(olderControl('customScalarsAxis', 'tf-custom-scalar-dashboard'));
  void keepAxis(olderControl('distributionsAxis', 'tf-distribution-dashboard'));
}
