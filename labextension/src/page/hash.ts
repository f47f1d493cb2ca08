// Our own keys in the hash of TensorBoard's address. TensorBoard keeps keys that it does not know.

const hashParts = (): string[] => location.hash.slice(1).split('&');

export function readFromHash(key: string): string | null {
  const part = hashParts().find(part => part.startsWith(`${key}=`));
  return part?.slice(key.length + 1) ?? null;
}

/** A `text` of null takes the key out. Other keys keep their places. */
export function writeToHash(key: string, text: string | null): void {
  if (text === readFromHash(key)) {
    return;
  }
  const parts = hashParts().filter(part => !part.startsWith(`${key}=`));
  if (text !== null) {
    parts.push(`${key}=${text}`);
  }
  history.replaceState(history.state, '', `#${parts.join('&')}`);
}
