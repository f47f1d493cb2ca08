import { h } from '../shared/dom';

/** Has the browser save a file. */
export function saveAs(name: string, type: string, ...parts: string[]): void {
  const href = URL.createObjectURL(new Blob(parts, { type }));
  h('a', { href, download: name }).click();
}
