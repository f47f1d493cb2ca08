// What the user has set. The page keeps it in its address, so it lasts and goes with a link.
// Links are released: a choice may be added, but none may change its name or meaning.

import { hashFor } from '../shared/sides';
import type { IStepRange } from '../shared/view';

export type Goal = 'min' | 'max';
export type By = 'best' | 'last' | 'final';

export interface IChoices extends IStepRange {
  /** The first is charted and ranked by, and the others are columns. */
  tags: string[];
  /** Whether we chose the first tag. It stays all the same, so that nothing moves. */
  isTagOurs: boolean;
  best: Record<string, Goal>;
  by: By | '';
  filter: string;
  groupsSeeds: boolean;
  groupBy: string[];
  /** The hyperparameters that were added to the table, or dropped from it. */
  columns: Record<string, boolean>;
  /** The id of a column, or nothing for the best row first. */
  sortBy: string;
  isReversed: boolean;
  /** Whether a run is ticked unless it is among the `exceptions`. */
  ticksAll: boolean;
  exceptions: string[];
  /** The runs whose settings are open. */
  opened: string[];
  /** Nothing for the step, `time`, or `tag:` and a tag. */
  xAxis: string;
  /** As a share of the x-axis. */
  smoothing: number;
  isLog: boolean;
}

export type Choose = (changes: Partial<IChoices>) => void;

export const DEFAULT_CHOICES: IChoices = {
  tags: [],
  isTagOurs: false,
  best: {},
  by: '',
  from: null,
  to: null,
  filter: '',
  groupsSeeds: true,
  groupBy: [],
  columns: {},
  sortBy: '',
  isReversed: false,
  ticksAll: true,
  exceptions: [],
  opened: [],
  xAxis: '',
  smoothing: 0,
  isLog: false
};

/** Changing only these leaves every row and column where it is. */
const IN_PLACE = ['ticksAll', 'exceptions', 'opened', 'xAxis', 'smoothing', 'isLog'];

export const rearranges = (changes: Partial<IChoices>): boolean =>
  Object.keys(changes).some(name => !IN_PLACE.includes(name));

const kindOf = (value: unknown) => Object.prototype.toString.call(value);

/** A link may have been edited, or made by a later release, so only what fits is taken. */
export function choicesFrom(saved: object | null): IChoices {
  const fitting = Object.entries(saved ?? {}).filter(
    ([name, value]) =>
      name in DEFAULT_CHOICES &&
      kindOf(value) === kindOf(DEFAULT_CHOICES[name as keyof IChoices] ?? 0)
  );
  return { ...DEFAULT_CHOICES, ...Object.fromEntries(fitting) };
}

export function hashOf(choices: IChoices): string {
  const changed = Object.entries(choices).filter(
    ([name, value]) =>
      JSON.stringify(value) !== JSON.stringify(DEFAULT_CHOICES[name as keyof IChoices])
  );
  return hashFor(Object.fromEntries(changed));
}

/** The list with these items added, or taken out. */
export function withItems(list: string[], items: string[], areIn: boolean): string[] {
  const changed = new Set(items);
  const others = list.filter(item => !changed.has(item));
  return areIn ? [...others, ...changed] : others;
}
