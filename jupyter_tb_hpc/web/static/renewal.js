// Loads the page again, and hands on to the new one what the address does not hold.

import { lastSoundAddress } from './answers.js';
import { cardGroups, cardScroller } from './cards.js';

const PINS = 'pinnedCards';
const LOOK_INTERVAL = 250;

let restoring = null; // what was handed on, until the user touches this page

/** TensorBoard takes a card's pin out of the address once its tag is gone. It may come back. */
function addressWithPins() {
  const pinsAt = address => JSON.parse(new URL(address).searchParams.get(PINS) ?? '[]');
  const pins = [...pinsAt(lastSoundAddress()), ...pinsAt(location.href)];
  const distinct = new Set(pins.map(pin => JSON.stringify(pin)));
  const address = new URL(location.href);
  if (distinct.size) {
    address.searchParams.set(PINS, `[${[...distinct].join(',')}]`);
  }
  return address;
}

/** The open groups of cards, and how far the cards are scrolled. */
export function arrangement() {
  const groups = cardGroups().map(group => [group.name, group.isOpen]);
  return restoring ?? { groups, scrollTop: cardScroller()?.scrollTop ?? 0 };
}

/** `handedOn` reaches the new page's script as `history.state.tbHpc`. */
export function renewPage(handedOn) {
  history.replaceState({ ...history.state, tbHpc: handedOn }, '', addressWithPins());
  location.reload();
}

/** The cards may come much later, as when the logs were deleted. A touch ends the wait. */
export function restoreArrangement(saved) {
  restoring = saved;
  const wasOpen = new Map(saved.groups);
  const timer = setInterval(() => {
    for (const group of cardGroups()) {
      if (wasOpen.has(group.name) && wasOpen.get(group.name) !== group.isOpen) {
        group.toggle();
      }
      wasOpen.delete(group.name);
    }
    const scroller = cardScroller();
    if (scroller && scroller.scrollTop < saved.scrollTop) {
      scroller.scrollTop = saved.scrollTop;
    }
  }, LOOK_INTERVAL);
  function stop() {
    clearInterval(timer);
    restoring = null;
  }
  for (const type of ['pointerdown', 'keydown', 'wheel']) {
    addEventListener(type, stop, { capture: true, passive: true, once: true });
  }
}
