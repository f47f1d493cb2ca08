// Building elements, and writing numbers. Users' text only ever becomes text nodes.

type Child = Node | string | false | null | undefined;

export function h<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  properties: Partial<HTMLElementTagNameMap[K]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(child => typeof child === 'string' || child instanceof Node));
  return element;
}

export function svg(
  tag: string,
  attributes: Record<string, string | number>,
  ...children: (Node | string)[]
): SVGElement {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, String(value)));
  element.append(...children);
  return element;
}

/** Six digits, and whole numbers in full. */
export function shortNumber(value: number): string {
  if (Number.isInteger(value) && Math.abs(value) < 1e12) {
    return value.toLocaleString('en-US');
  }
  const rounded = Number(value.toPrecision(6));
  return Math.abs(value) < 1e-4 || Math.abs(value) >= 1e6 ? rounded.toExponential() : `${rounded}`;
}

export const counted = (count: number, thing: string): string =>
  `${shortNumber(count)} ${thing}${count === 1 ? '' : 's'}`;

/** In the reader's time zone. Unlike "5 minutes ago", it stays true. */
export function timeText(seconds: number, now: number): string {
  const [time, today] = [new Date(seconds * 1000), new Date(now * 1000)];
  const year = time.getFullYear() === today.getFullYear() ? undefined : 'numeric';
  const clock = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
  return time.toLocaleString('en-US', { year, month: 'short', day: 'numeric', ...clock });
}
