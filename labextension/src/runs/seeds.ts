// The mean and spread of runs that differ only by seed. The board says which those are.

import type { IBand, Row, Values } from './data';

const MOST_STEPS = 1000;

export interface ISeedGroup {
  label: string;
  rows: Row[];
}

export function seedGroups(rows: Row[]): ISeedGroup[] {
  const groups = new Map<string, Row[]>();
  for (const row of rows) {
    groups.set(row.setting, [...(groups.get(row.setting) ?? []), row]);
  }
  return [...groups].map(([setting, rows]) => ({
    label: rows.length > 1 ? setting : rows[0]!.name,
    rows
  }));
}

/** The index of the first step that is not before `step`. */
export function indexAt(steps: number[], step: number): number {
  let low = 0;
  let high = steps.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (steps[middle]! < step) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/** On the straight line between two columns. Beyond a run's ends there is nothing. */
function valueAt(steps: number[], values: Values, step: number): number | null {
  const next = indexAt(steps, step);
  const before = values[next - 1] ?? null;
  const after = values[next] ?? null;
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
