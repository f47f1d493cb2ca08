// Which rows a filter lets through.

const normalized = (text: string) => text.normalize('NFC').toLowerCase();
const TWO_LETTERS = /\p{L}{2}/u;

/**
 * Whether a row has every word of the filter in its name, or in what is shown around it.
 *
 * Nearly every path holds a digit or a single letter somewhere, so those count only in the name.
 */
export function matchesFilter(filter: string, name: string, around: string): boolean {
  const words = normalized(filter).split(/\s+/).filter(Boolean);
  return words.every(
    word =>
      normalized(name).includes(word) ||
      (TWO_LETTERS.test(word) && normalized(around).includes(word))
  );
}
