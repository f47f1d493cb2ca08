// What the user has set. A board keeps it in its address, so it lasts and goes with a link.

import type { IStepRange } from '../shared/view';

export type Goal = 'min' | 'max';

export interface IChoices extends IStepRange {
  /** The first is charted and ranked by. With none, the board picks one. */
  tags: string[];
  best: Record<string, Goal>;
  /** Whether a run is ticked unless it is among the `exceptions`. */
  ticksAll: boolean;
  exceptions: string[];
  filter: string;
  /** The id of a column, or nothing for the best run first. */
  sortBy: string;
  isReversed: boolean;
  isLog: boolean;
  groupsSeeds: boolean;
}

export const DEFAULT_CHOICES: IChoices = {
  tags: [],
  best: {},
  ticksAll: true,
  exceptions: [],
  filter: '',
  sortBy: '',
  isReversed: false,
  isLog: false,
  groupsSeeds: false,
  from: null,
  to: null
};

const KEY = 'runsView=';
const partsOf = (hash: string) => hash.replace(/^#/, '').split('&').filter(Boolean);
const kindOf = (value: unknown) => Object.prototype.toString.call(value);

export function choicesIn(hash: string): IChoices {
  try {
    const text = partsOf(hash).find(part => part.startsWith(KEY)) ?? '';
    const saved = JSON.parse(decodeURIComponent(text.slice(KEY.length))) as object;
    // A link may have been edited, or made by a later release.
    const fitting = Object.entries(saved).filter(
      ([name, value]) => kindOf(value) === kindOf(DEFAULT_CHOICES[name as keyof IChoices] ?? 0)
    );
    return { ...DEFAULT_CHOICES, ...Object.fromEntries(fitting) };
  } catch {
    return DEFAULT_CHOICES;
  }
}

export function hashWith(hash: string, choices: IChoices): string {
  const changed = Object.entries(choices).filter(
    ([name, value]) =>
      JSON.stringify(value) !== JSON.stringify(DEFAULT_CHOICES[name as keyof IChoices])
  );
  const ours = KEY + encodeURIComponent(JSON.stringify(Object.fromEntries(changed)));
  const others = partsOf(hash).filter(part => !part.startsWith(KEY));
  return `#${(changed.length ? [...others, ours] : others).join('&')}`;
}

export function tickTest({ ticksAll, exceptions }: IChoices): (run: string) => boolean {
  const excepted = new Set(exceptions);
  return run => ticksAll !== excepted.has(run);
}

/** Keeps whichever list is shorter, so that the address stays short. */
export function withTicked(ticked: string[], all: string[]): Partial<IChoices> {
  const ticksAll = 2 * ticked.length > all.length;
  const isTicked = new Set(ticked);
  return { ticksAll, exceptions: all.filter(run => isTicked.has(run) !== ticksAll) };
}
