import { ReactWidget } from '@jupyterlab/ui-components';
import type { Message } from '@lumino/messaging';
import { Poll } from '@lumino/polling';
import { useEffect, useReducer, useRef, useState } from 'react';

import { messageOf } from '../shared/wording';
import { BoardListModel } from './model';

const STEADY_TIME = 1000;

/** Owns `isShown`, and draws again whenever that changes, so that polling can follow it. */
export abstract class VisibilityAwareWidget extends ReactWidget {
  protected isShown = false;

  protected onAfterAttach(message: Message): void {
    super.onAfterAttach(message);
    this._setShown(this.isVisible);
  }

  protected onAfterShow(): void {
    this._setShown(true);
  }

  protected onBeforeHide(): void {
    this._setShown(false);
  }

  private _setShown(isShown: boolean): void {
    this.isShown = isShown;
    this.update();
  }
}

/** Draws again whenever the boards change, and keeps them current while `isShown`. */
export function useBoards(boards: BoardListModel, isShown: boolean): void {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    const onChange = () => redraw();
    boards.changed.connect(onChange);
    return () => void boards.changed.disconnect(onChange);
  }, [boards]);
  useEffect(() => (isShown ? boards.watch() : undefined), [boards, isShown]);
}

/**
 * Repeats `ask` while `enabled`. Returns its latest answer, a function to ask again now, and why
 * the last try failed, if it did.
 */
export function usePolled<T>(
  ask: () => Promise<T>,
  interval: (answer: T) => number,
  enabled: boolean
): [T | undefined, () => void, string] {
  const [answer, setAnswer] = useState<T>();
  const [failure, setFailure] = useState('');
  const currentPoll = useRef<Poll>();
  useEffect(() => {
    if (!enabled) {
      return;
    }
    const frequency = { interval: 5000, backoff: true, max: Poll.NEVER };
    const poll: Poll = new Poll({
      frequency,
      standby: 'when-hidden',
      factory: async () => {
        try {
          const latest = await ask();
          setAnswer(latest);
          setFailure('');
          poll.frequency = { ...frequency, interval: interval(latest) };
        } catch (error) {
          setFailure(messageOf(error));
          poll.frequency = frequency;
          throw error;
        }
      }
    });
    currentPoll.current = poll;
    return () => poll.dispose();
  }, [enabled]);
  return [answer, () => void currentPoll.current?.refresh(), failure];
}

/** Returns `value` and a function. For a moment after each call of that, the old value stays. */
export function useSteady<T>(value: T | undefined): [T | undefined, () => void] {
  const [steady, setSteady] = useState(value);
  const heldAt = useRef(0);
  useEffect(() => {
    let timer: number;
    function catchUp(): void {
      const wait = steady === undefined ? 0 : heldAt.current + STEADY_TIME - Date.now();
      if (wait > 0) {
        timer = window.setTimeout(catchUp, wait);
      } else {
        setSteady(value);
      }
    }
    catchUp();
    return () => clearTimeout(timer);
  }, [value]);
  return [steady, () => void (heldAt.current = Date.now())];
}
