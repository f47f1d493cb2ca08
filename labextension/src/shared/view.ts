// A view of a board, as its address and its user spell it.

import type { Translator } from './wording';

/** Both ends are inclusive, and null leaves one open. */
export interface IStepRange {
  from: number | null;
  to: number | null;
}

/** Which of a board's points its page draws. It is part of the page's address. */
export interface IView extends IStepRange {
  superseded: boolean;
}

export const WHOLE_BOARD: IView = { from: null, to: null, superseded: false };

/** The arguments in a page's address that say nothing of what it shows. */
export const NOT_OF_THE_VIEW = ['darkMode', 'token'];

const VIEW_PATH = /(\/tensorboard\/\d+\/)(?:experiment\/([^/]*)\/)?$/;
const RANGE = /^steps=(-?\d{1,18})?\.\.(-?\d{1,18})?$/;
const GROUPED_DIGITS = /^-?\d{1,3}([,_'\s]\d{3})+$/;
// A bare decimal point is refused, since 120.000 means 120,000 in much of the world.
const SCALED_NUMBER = /^(-?\d+(?:\.\d+)?)\s*(?:e\+?(\d+)|([kmb]))$/;
const EXPONENTS: Record<string, number> = { k: 3, m: 6, b: 9 };

export const hasRange = (range: IStepRange): boolean => range.from !== null || range.to !== null;

/** Writes a number as TensorBoard's charts do, and as `parseRange` reads it. */
export const formatNumber = (number: number | null): string =>
  number?.toLocaleString('en-US') ?? '';

/** The view in the address of a board's page. One that cannot be read is the whole board. */
export function viewAt(address: string): IView {
  const words = VIEW_PATH.exec(new URL(address).pathname)?.[2]?.split(/,|%2C/i) ?? [];
  const range = words.map(word => RANGE.exec(word.replace(/%3D/i, '='))).find(Boolean);
  const step = (text?: string) => (text ? Number(text) : null);
  return { from: step(range?.[1]), to: step(range?.[2]), superseded: words.includes('superseded') };
}

/** The same page on another view. The query and the hash hold TensorBoard's own state. */
export function withView(address: string, view: IView): string {
  const words = [
    hasRange(view) && `steps=${view.from ?? ''}..${view.to ?? ''}`,
    view.superseded && 'superseded'
  ].filter(Boolean);
  const url = new URL(address);
  url.pathname = url.pathname.replace(
    VIEW_PATH,
    words.length ? `$1experiment/${words.join(',')}/` : '$1'
  );
  return url.href;
}

/** The end of a page's address, after the board's URL. It holds the view and TensorBoard's state. */
export function placeOf(address: string): string {
  const url = new URL(address);
  for (const name of NOT_OF_THE_VIEW) {
    url.searchParams.delete(name);
  }
  return url.pathname.replace(/^.*\/tensorboard\/\d+\//, '') + url.search + url.hash;
}

/** Null for an empty field, and NaN for anything but a number. */
function parseStep(typed: string): number | null {
  const text = typed.trim().toLowerCase();
  if (!text) {
    return null;
  }
  if (/^-?\d+$/.test(text) || GROUPED_DIGITS.test(text)) {
    return Number(text.replace(/[^-\d]/g, ''));
  }
  const [, digits, exponent, suffix = ''] = SCALED_NUMBER.exec(text) ?? [];
  return digits ? Number(`${digits}e${exponent ?? EXPONENTS[suffix]}`) : NaN;
}

/** The range in two fields. Throws an error whose message is for the user. */
export function parseRange(fromText: string, toText: string, trans: Translator): IStepRange {
  function stepIn(text: string): number | null {
    const step = parseStep(text);
    if (step !== null && !Number.isSafeInteger(step)) {
      throw new Error(
        trans.__('"%1" is not a step. Type a whole number, like 120000 or 120k.', text.trim())
      );
    }
    return step;
  }
  const from = stepIn(fromText);
  const to = stepIn(toText);
  if (from !== null && to !== null && from > to) {
    throw new Error(
      trans.__('Step %1 comes after %2. Swap them.', formatNumber(from), formatNumber(to))
    );
  }
  return { from, to };
}
