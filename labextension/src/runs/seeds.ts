// Runs that differ only by seed, and their mean and spread.

import type { IBand, Row, Values } from './data';

const SEED_NAME = /(^|[^a-z])(seed|seed_everything|random_state)$/i;
const SEED_IN_TEXT = /(seed[=_:-]?)\d+/gi;
// Numbers that only count or date the runs. Any other, as in bs_32, may be a setting.
const TIME = /(?<![\d.])(\d+([-:_]\d\d){2,}|\d{8}[_-]\d{4,6}|\d{10})(?![\d.])/g;
const COUNTER =
  /(?<=^|\/)\d+(?=$|\/)|(?<=(?<![a-z])(version|run|trial|job|exp|rep)[_-]?)\d+(?![a-z\d.])/gi;
const LAST_NUMBER = /(?<=_)\d+(?=[_*]*$)/;
const MOST_STEPS = 1000;

export interface ISeedGroup {
  label: string;
  rows: Row[];
}

const withoutSeed = (text: string) => text.replace(SEED_IN_TEXT, '$1*');

/** A run may log its own name or folder. But a run named 1 is no part of lr=0.1. */
function withoutName(text: string, name: string): string {
  const isPlace = text.includes('/') || /[a-z]/i.test(name);
  return isPlace ? `/${text}/`.replace(`/${name}/`, '/*/') : text;
}

/** A seed is a hyperparameter of that name, or `seed` and a number in the run's name. */
function seedAndRest(row: Row): { seed: string; label: string; rest: string } {
  const pairs = Object.entries(row.hparams);
  const seeds = pairs.filter(([name]) => SEED_NAME.test(name)).map(([, value]) => value);
  const named = row.name.match(SEED_IN_TEXT) ?? [];
  const counted = seeds.length
    ? row.name
        .replace(TIME, '*')
        .replace(COUNTER, '*')
        .replace(LAST_NUMBER, number => (seeds.includes(Number(number)) ? '*' : number))
    : row.name;
  const label = named.length ? withoutSeed(row.name) : counted;
  const others = pairs
    .filter(([name]) => !SEED_NAME.test(name))
    .map(([name, value]) => [name, withoutSeed(withoutName(String(value), row.name))]);
  return { seed: [...seeds, ...named].join(), label, rest: JSON.stringify([label, others]) };
}

/** Two runs with one seed differ by something that was not logged, so their group is left apart. */
export function seedGroups(rows: Row[]): ISeedGroup[] {
  const groups = new Map<string, ISeedGroup & { seeds: Set<string> }>();
  for (const row of rows) {
    const { seed, label, rest } = seedAndRest(row);
    const group = groups.get(rest) ?? { label, rows: [], seeds: new Set() };
    groups.set(rest, group);
    group.rows.push(row);
    group.seeds.add(seed);
  }
  return [...groups.values()].flatMap(({ label, rows, seeds }) =>
    rows.length > 1 && seeds.size === rows.length
      ? [{ label, rows }]
      : rows.map(row => ({ label: row.name, rows: [row] }))
  );
}

/** The index of the first step that is not before `step`. */
export function indexAt(steps: number[], step: number): number {
  let [low, high] = [0, steps.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    [low, high] = steps[middle]! < step ? [middle + 1, high] : [low, middle];
  }
  return low;
}

/** On the straight line between two columns. Beyond a run's ends there is nothing. */
function valueAt(steps: number[], values: Values, step: number): number | null {
  const next = indexAt(steps, step);
  const [before = null, after = null] = [values[next - 1], values[next]];
  if (steps[next] === step || after === null) {
    return after;
  }
  const share = (step - steps[next - 1]!) / (steps[next]! - steps[next - 1]!);
  return before === null ? null : before + share * (after - before);
}

export interface IGroupBand extends IBand {
  /** The sample standard deviation, where two runs or more have a value. */
  deviation: Values;
  count: number[];
}

/** `low` and `high` hold every run's own, so that no spike hides in a group either. */
export function combined(bands: IBand[]): IGroupBand {
  const all = [...new Set(bands.flatMap(band => band.step))].sort((a, b) => a - b);
  const stride = Math.ceil(all.length / MOST_STEPS);
  const step = all.filter((_, index) => (all.length - 1 - index) % stride === 0);
  const samples = step.map(at =>
    bands.map(band => valueAt(band.step, band.mean, at)).filter(value => value !== null)
  );
  const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
  const mean = samples.map(values => (values.length ? sum(values) / values.length : null));
  const deviation = samples.map((values, index) =>
    values.length > 1
      ? Math.sqrt(sum(values.map(value => (value - mean[index]!) ** 2)) / (values.length - 1))
      : null
  );
  const extreme = (side: 'low' | 'high', pick: (...values: number[]) => number): Values => {
    const found = samples.map(values => (values.length ? pick(...values) : null));
    for (const band of bands) {
      (band[side] ?? band.mean).forEach((value, index) => {
        const at = indexAt(step, band.step[index]!);
        found[at] = value === null ? found[at]! : pick(value, found[at] ?? value);
      });
    }
    return found;
  };
  return {
    step,
    mean,
    deviation,
    low: extreme('low', Math.min),
    high: extreme('high', Math.max),
    count: samples.map(values => values.length),
    broken: bands.flatMap(band => band.broken ?? [])
  };
}
