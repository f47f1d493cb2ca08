import { FocusEvent, useLayoutEffect, useRef } from 'react';

const CONTROLS = ':is(button, input, select, summary):not(:disabled, [hidden])';

/**
 * Hands the focus on if a control is removed while it has it. The browser would send a keyboard
 * user back to the top of the page. Returns the handler for the control's `onFocus`.
 */
export function useFocusHandover(): (event: FocusEvent<HTMLElement>) => void {
  const control = useRef<HTMLElement>();
  // React cleans up a layout effect while the control is still in the document.
  useLayoutEffect(
    () => () => {
      if (control.current && control.current === document.activeElement) {
        focusSuccessorOf(control.current);
      }
    },
    []
  );
  return event => void (control.current = event.currentTarget);
}

/** Notes where the control is, and once it has gone, focuses the control that is there instead. */
function focusSuccessorOf(control: HTMLElement): void {
  const controlsIn = (box: Element) => Array.from(box.querySelectorAll<HTMLElement>(CONTROLS));
  const widget = control.closest('.lm-Widget');
  const places: { box: Element; index: number }[] = [];
  for (let box = control.parentElement; box && widget?.contains(box); box = box.parentElement) {
    places.push({ box, index: controlsIn(box).indexOf(control) });
  }
  queueMicrotask(() => {
    const nearest = places.find(({ box }) => box.isConnected && controlsIn(box).length > 0);
    if (nearest && document.activeElement === document.body) {
      const controls = controlsIn(nearest.box);
      controls[Math.min(nearest.index, controls.length - 1)]?.focus({ preventScroll: true });
    }
  });
}
