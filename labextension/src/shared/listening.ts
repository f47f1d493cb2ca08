/** The events that show that somebody is using the page, and not merely passing over it. */
export const USES = ['pointerdown', 'keydown', 'wheel'] as const;

/** TensorBoard announces no changes, so we look at its page this often, in milliseconds. */
export const LOOK_INTERVAL = 250;

/** Listens to a window before TensorBoard's own controls can stop the event. */
export function overhear<Type extends keyof WindowEventMap>(
  types: readonly Type[],
  listener: (event: WindowEventMap[Type]) => void,
  target: Window = window
): void {
  for (const type of types) {
    target.addEventListener(type, listener, { capture: true, passive: true });
  }
}

/** The elements that an event passes, innermost first. Its `target` hides those in shadow roots. */
export function elementsOf(event: Event): Element[] {
  return event.composedPath().filter(node => node instanceof Element);
}

/** The innermost element that the event passes and that matches the selector. */
export function elementAt(event: Event, selector: string): Element | undefined {
  return elementsOf(event).find(element => element.matches(selector));
}
