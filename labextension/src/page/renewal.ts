// Loads the page again, and hands over to the new one what the address does not hold.

import { lastSoundAddress } from './answers';
import { cardGroups, cardScroller } from './cards';
import { LOOK_INTERVAL, overhear, USES } from '../shared/listening';

const PINS = 'pinnedCards';

/** Which groups of cards are open, and how far the cards are scrolled. */
interface IArrangement {
  groups: [name: string | undefined, isOpen: boolean][];
  scrollTop: number;
}

/** It travels in the history's state, as `tbHpc`. */
interface IHandover {
  isPaused: boolean;
  arrangement: IArrangement;
}

/** The arrangement that was handed over, until the user touches this page. */
let beingRestored: IArrangement | null = null;

export function renewPage(isPaused: boolean): void {
  const arrangement = beingRestored ?? {
    groups: cardGroups().map(group => [group.name, group.isOpen]),
    scrollTop: cardScroller()?.scrollTop ?? 0
  };
  const handover: IHandover = { isPaused, arrangement };
  history.replaceState({ ...history.state, tbHpc: handover }, '', addressWithPins());
  location.reload();
}

/** What the previous page handed over, if this one renews it. A later reload gets nothing. */
export function takeHandover(): IHandover | undefined {
  const { tbHpc: handover, ...otherState } = (history.state ?? {}) as { tbHpc?: IHandover };
  if (handover) {
    history.replaceState(otherState, '');
  }
  return handover;
}

/** TensorBoard takes a card's pin out of the address once its tag is gone. It may come back. */
function addressWithPins(): URL {
  const pinsAt = (address: string) =>
    JSON.parse(new URL(address).searchParams.get(PINS) ?? '[]') as unknown[];
  const pins = [...pinsAt(lastSoundAddress()), ...pinsAt(location.href)];
  const distinctPins = new Set(pins.map(pin => JSON.stringify(pin)));
  const address = new URL(location.href);
  if (distinctPins.size) {
    address.searchParams.set(PINS, `[${[...distinctPins].join(',')}]`);
  }
  return address;
}

/** The cards may come much later, as when the logs were deleted. A touch ends the wait. */
export function restoreArrangement(saved: IArrangement): void {
  beingRestored = saved;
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
  overhear(USES, () => {
    clearInterval(timer);
    beingRestored = null;
  });
}
