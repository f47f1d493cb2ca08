// What the user is doing in TensorBoard's page, so that new data does not disturb it.

import { elementAt, elementsOf, overhear, USES } from '../shared/listening';
import { first } from './tensorboard';

const OPEN_MENUS = '.cdk-overlay-pane :is([role=menu], [role=listbox], [role=dialog])';
const OLDER_MENU = 'paper-menu-button';
const MEDIA_CARD = 'image-card, tf-image-loader, tf-audio-loader';
const SLIDER = '[role=slider], [type=range]';
const QUIET_AFTER = 3000;

/** A slider of images or audio, or a menu of the older dashboards. */
type Control = Element & { opened?: boolean; value?: string; max?: string };

const touchedControls = new Set<Control>();
let touchedAt = 0;
let isPressed = false;

/** Whether new data would close or move something under the user's hand. */
export function isBeingTouched(): boolean {
  return isPressed || Date.now() - touchedAt < QUIET_AFTER;
}

/** Whether a menu is open, or a slider shows an earlier step. New data would undo either. */
export function holdsSomething(): boolean {
  const shownControls = [...touchedControls].filter(
    control => control.isConnected && getComputedStyle(control).visibility === 'visible'
  );
  const isHeld = (control: Control) => control.opened || isMovedBack(control);
  return first(OPEN_MENUS) !== null || shownControls.some(isHeld);
}

export function watchTouches(): void {
  overhear(['pointerdown', 'pointerup', 'keydown'], noteTouch);
  overhear(['pointerdown', 'pointermove', 'pointerup', 'pointercancel', 'blur'], event => {
    isPressed = event instanceof MouseEvent && event.buttons > 0;
  });
  document.addEventListener('load', relayTouches, true);
}

function noteTouch(event: Event): void {
  touchedAt = Date.now();
  const selector = elementAt(event, MEDIA_CARD) ? `${SLIDER}, ${OLDER_MENU}` : OLDER_MENU;
  for (const control of elementsOf(event).filter(element => element.matches(selector))) {
    touchedControls.add(control);
  }
}

function isMovedBack(slider: Control): boolean {
  const value = slider.getAttribute('aria-valuenow') ?? slider.value;
  const max = slider.getAttribute('aria-valuemax') ?? slider.max;
  return Number(value) < Number(max);
}

/** A plugin has a frame of its own. Touching that counts as touching the board. */
function relayTouches(load: Event): void {
  // The document is null if the frame is of another origin, and undefined if this is no frame.
  const inner = (load.target as HTMLIFrameElement).contentDocument;
  if (inner?.defaultView) {
    inner.addEventListener('load', relayTouches, true);
    const relay = (event: Event) => dispatchEvent(new Event(event.type));
    overhear([...USES, 'pointermove'], relay, inner.defaultView);
  }
}
