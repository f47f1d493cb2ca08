// A view of a board, `{ from, to, superseded }`, as its address and its user spell it.
// The twin of labextension/src/points/view.ts; the same tests run on both.

const VIEW_PATH = /(\/tensorboard\/\d+\/)(?:experiment\/([^/]*)\/)?$/;
const RANGE = /^steps=(-?\d{1,18})?\.\.(-?\d{1,18})?$/;
const GROUPED = /^-?\d{1,3}([,_'\s]\d{3})+$/;
// A bare decimal point is refused, since 120.000 means 120,000 in much of the world.
const SCALED = /^(-?\d+(?:\.\d+)?)\s*(?:e\+?(\d+)|([kmb]))$/;
const EXPONENTS = { k: 3, m: 6, b: 9 };

export const hasRange = view => view.from !== null || view.to !== null;

export const formatNumber = number => number?.toLocaleString('en-US') ?? '';

export function viewAt(address) {
  const words = VIEW_PATH.exec(new URL(address).pathname)?.[2]?.split(/,|%2C/i) ?? [];
  const range = words.map(word => RANGE.exec(word.replace(/%3D/i, '='))).find(Boolean);
  const [from, to] = [range?.[1], range?.[2]].map(step => (step ? Number(step) : null));
  return { from, to, superseded: words.includes('superseded') };
}

/** The same page on another view. The query and the hash hold TensorBoard's own state. */
export function withView(address, view) {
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

/** Null for an empty field, and NaN for anything but a number. */
function parseStep(typed) {
  const text = typed.trim().toLowerCase();
  if (!text) {
    return null;
  }
  if (/^-?\d+$/.test(text) || GROUPED.test(text)) {
    return Number(text.replace(/[^-\d]/g, ''));
  }
  const [, digits, exponent, suffix] = SCALED.exec(text) ?? [];
  return digits ? Number(`${digits}e${exponent ?? EXPONENTS[suffix]}`) : NaN;
}

/** The range in two fields. Throws an error whose message is for the user. */
export function parseRange(fromText, toText) {
  const [from, to] = [fromText, toText].map(text => {
    const step = parseStep(text);
    if (step !== null && !Number.isSafeInteger(step)) {
      throw new Error(`"${text.trim()}" is not a step. Type a whole number, like 120000 or 120k.`);
    }
    return step;
  });
  if (from !== null && to !== null && from > to) {
    throw new Error(`Step ${formatNumber(from)} comes after ${formatNumber(to)}. Swap them.`);
  }
  return { from, to };
}
