import { ReactWidget } from '@jupyterlab/ui-components';
import type { Message } from '@lumino/messaging';
import { Poll } from '@lumino/polling';
import { useEffect, useReducer, useRef, useState } from 'react';

import { BoardListModel } from './model';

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

/** Draw again whenever the boards change, and keep them current while `isShown`. */
export function useBoards(boards: BoardListModel, isShown: boolean): void {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    const onChange = () => redraw();
    boards.changed.connect(onChange);
    return () => void boards.changed.disconnect(onChange);
  }, [boards]);
  useEffect(() => (isShown ? boards.watch() : undefined), [boards, isShown]);
}

/** The latest answer of `ask`, repeated while `enabled`, and a function to ask again now. */
export function usePolled<T>(
  ask: () => Promise<T>,
  interval: (answer: T) => number,
  enabled: boolean
): [T | undefined, () => void] {
  const [answer, setAnswer] = useState<T>();
  const current = useRef<Poll>();
  useEffect(() => {
    if (!enabled) {
      return;
    }
    const frequency = { interval: 5000, backoff: true, max: Poll.NEVER };
    const poll: Poll = new Poll({
      frequency,
      standby: 'when-hidden',
      factory: async () => {
        const latest = await ask();
        setAnswer(latest);
        poll.frequency = { ...frequency, interval: interval(latest) };
      }
    });
    current.current = poll;
    return () => poll.dispose();
  }, [enabled]);
  return [answer, () => void current.current?.refresh()];
}
