// What Runs shows. The worker's portable/overview/view.py works all of it out.

import type { By, Goal } from './choices';

export type Values = (number | null)[];
export type Span = [number, number];

/** Columns of a curve. A value is null where there is no finite one. */
export interface IBand {
  x: number[];
  mean: Values;
  /** Of one run, if a column stands for several points. */
  low?: Values;
  high?: Values;
  /** Of a setting: the deviation among its runs, and how many of them reach the column. */
  std?: Values;
  count?: number[];
  /** Where values stop being finite. */
  broken?: number[];
}

export interface ICurve {
  label: string;
  band: IBand;
  /** It diverged, so it may not stretch the scale until all other curves lie flat. */
  is_wild?: boolean;
}

/** A row's part of the chart: its curve or mean, and the single runs of an open setting. */
export interface ILine {
  key: string;
  label: string;
  curve: ICurve | null;
  runs: ICurve[];
}

export interface IChart {
  tag: string;
  axis: 'step' | 'time' | 'tag';
  axis_tag: string;
  smoothing: number;
  lines: ILine[];
  notes: string[];
}

export interface IBadge {
  text: string;
  fate: string;
}

/** It shows its text, unless it has one of the other fields. */
export interface ICell {
  text: string;
  title: string;
  badges?: IBadge[];
  spark?: IBand;
  time?: number;
}

export interface IRow {
  key: string;
  label: string;
  /** The names of its runs, and the ids by which they are hidden. */
  runs: string[];
  ids: string[];
  cells: ICell[];
  is_setting: boolean;
  is_open: boolean;
  is_ticked: boolean;
  has_notes: boolean;
  /** The runs of an open setting. Their first cell stands for all the leading columns. */
  members: IRow[];
}

export interface IColumn {
  id: string;
  label: string;
  title: string;
  is_number: boolean;
  starts_high: boolean;
  can_sort: boolean;
}

/** What a board's page and a snapshot both show. */
export interface IPicture {
  headline: { lead: string; name: string; rest: string; remarks: string[] };
  trouble: { named: (IBadge & { run: string; label: string })[]; count: number };
  chart: IChart;
  columns: IColumn[];
  sorted_by: string;
  is_descending: boolean;
  /** The first of `row_count`. */
  rows: IRow[];
  row_count: number;
  ticked_count: number;
  run_count: number;
  is_grouped: boolean;
  now: number;
}

/** What the controls offer, and what is in effect where the user chose nothing. */
export interface IOptions {
  tags: string[];
  usual_tag: string | null;
  /** The first is ranked by. */
  criteria: { tag: string; goal: Goal; by: By }[];
  axes: string[];
  differing_keys: string[];
  shown_keys: string[];
  group_by: string[];
  hidden: { id: string; name: string }[];
  /** Whether a fresh page would have other rows or columns first. */
  can_rearrange: boolean;
}

export interface IView extends IPicture {
  options: IOptions;
  /** Seconds until a fate may change, unless something is logged. */
  holds_for: number | null;
  is_loading: boolean;
}

/** What a run's row opens to. A snapshot holds only `sentences`. */
export interface IDetails {
  sentences: string[];
  /** The path of its job's output, and the last lines there. */
  output?: [string, string[]] | null;
  sources?: { origin: string; values: Record<string, string | number | boolean> }[];
}

/** How the chart is looked at. This needs no other points. */
export interface ILook {
  isLog: boolean;
  magnified: Span | null;
}

export interface ISnapshot {
  /** One for each tag. `orders` has, by column, the rows' places ascending and descending. */
  views: (IPicture & { orders: Record<string, [number[], number[]]> })[];
  warnings: number;
  look: ILook | null;
}

/** All values of one kind that a snapshot would hold. The names of runs have no `key`. */
export interface IPreview {
  key: string | null;
  label: string;
  values: string[];
}
