// What the dashboard shows, and its two sources: a board, or a snapshot's own page.

import type { components } from '../openapi';
import type { IStepRange } from '../shared/view';
import type { Goal, IChoices } from './choices';

export type Figures = components['schemas']['Figures'];
export type Values = (number | null)[];

/** Columns of a curve. `low` and `high` are absent if each column is one point. */
export interface IBand {
  step: number[];
  mean: Values;
  low?: Values;
  high?: Values;
  /** Steps at which values stop being finite. */
  broken?: number[];
}

export type Row = Omit<components['schemas']['Run'], 'score' | 'sources'> & {
  /** Runs that differ only by seed have the same one. */
  setting: string;
  sparks: Record<string, IBand>;
  /** By tag and goal. `place` is how many runs come before this one. */
  ranks: Record<string, Partial<Record<Goal, { place: number; score: number }>>>;
};

/** A part of a run's configuration, and where it came from. */
export interface IConfigSource {
  origin: string;
  values: Row['hparams'];
}

export interface ITable {
  now: number;
  /** Seconds until a fate may change, unless something is logged. */
  holds_for: number | null;
  is_loading?: boolean;
  tags: string[];
  chosen: string[];
  /** Whether no tag is a result, so that the chosen one is only there to be seen. */
  is_unranked: boolean;
  /** How each chosen tag is ranked. The user may turn the goal round. */
  criteria: Record<string, { goal: Goal; by: 'best' | 'last' | 'final' }>;
  /** Those that differ between runs. */
  hparams: string[];
  runs: Row[];
}

export interface ISnapshot {
  table: ITable;
  bands: Record<string, Record<string, IBand>>;
  columns: number;
  left_out: number;
  warnings: number;
  choices: Partial<IChoices>;
}

export interface ISource {
  table(tags: string[]): Promise<ITable>;
  bands(tag: string, runs: string[], range: IStepRange): Promise<Record<string, IBand>>;
  /** A snapshot holds no whole configurations. */
  configuration?(run: string): Promise<IConfigSource[]>;
  /** The page of a snapshot of these runs, or with null of all. */
  snapshot?(runs: string[] | null, choices: object): Promise<Blob>;
}

/** Users name their runs and tags, and may well call one `constructor`. */
export function own<T>(record: Record<string, T> | undefined, key: string): T | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

async function ask(route: string, body?: object): Promise<Response> {
  const init = body && { method: 'POST', body: JSON.stringify(body) };
  const response = await fetch(route, init).catch(() => undefined);
  if (response?.ok) {
    return response;
  }
  const refusal = (await response?.json().catch(() => undefined)) as
    { message?: string } | undefined;
  throw new Error(
    refusal?.message ?? 'The board does not answer. Check that Jupyter runs, and reload the board.'
  );
}

const json = async <T>(route: string, body?: object) =>
  (await (await ask(route, body)).json()) as T;

export const boardSource: ISource = {
  table: tags => json('table', { tags }),
  bands: (tag, runs, { from, to }) => json('bands', { tag, runs, start: from, stop: to }),
  configuration: run => json('sources', { run }),
  async snapshot(runs, choices) {
    const data = await (await ask('snapshot', { runs, choices })).blob();
    const { parts } = await json<{ parts: [string, string] }>('../../../_hpc/around-snapshot');
    return new Blob([parts[0], data, parts[1]], { type: 'text/html' });
  }
};

function within(band: IBand, { from, to }: IStepRange): IBand {
  const isInside = (step: number) => step >= (from ?? -Infinity) && step <= (to ?? Infinity);
  // A column's step is its middle. Its points, and so its spike, may lie up to its neighbours.
  const reach = band.low ? 1 : 0;
  const meets = (step: number, index: number) =>
    (band.step[index + reach] ?? 2 * step - (band.step[index - 1] ?? step)) >=
      (from ?? -Infinity) &&
    (band.step[index - reach] ?? 2 * step - (band.step[index + 1] ?? step)) <= (to ?? Infinity);
  const keep = <T>(values: T[]) => values.filter((_, index) => meets(band.step[index]!, index));
  return {
    step: keep(band.step),
    mean: keep(band.mean),
    low: band.low && keep(band.low),
    high: band.high && keep(band.high),
    broken: band.broken?.filter(isInside)
  };
}

export function snapshotSource({ table, bands }: ISnapshot): ISource {
  return {
    table: tags =>
      Promise.resolve(tags.length ? { ...table, chosen: tags, is_unranked: false } : table),
    bands(tag, runs, range) {
      const found = runs.flatMap(run => {
        const band = own(own(bands, run), tag);
        return band ? [[run, within(band, range)] as const] : [];
      });
      return Promise.resolve(Object.fromEntries(found));
    }
  };
}
