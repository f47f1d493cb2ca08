// Which values the chart's axes take in, and how they are labelled.

import { counted } from '../shared/dom';
import type { IBand, IChart, ICurve, ILine, ILook, Span, Values } from './data';

const FAR_BEYOND = 100; // times the size of a usual curve
const TIME_UNITS = [
  ['days', 86400],
  ['hours', 3600],
  ['minutes', 60]
] as const;

export const curvesIn = ({ curve, runs }: ILine): ICurve[] => (curve ? [curve, ...runs] : runs);

const curvesOf = (chart: IChart): ICurve[] => chart.lines.flatMap(curvesIn);

export function spanOf(lists: (Values | undefined)[], isLog = false): Span | null {
  let lowest = Infinity;
  let highest = -Infinity;
  for (const values of lists) {
    for (const value of values ?? []) {
      if (value !== null && (!isLog || value > 0)) {
        lowest = Math.min(lowest, value);
        highest = Math.max(highest, value);
      }
    }
  }
  return lowest <= highest ? [lowest, highest] : null;
}

/** The lower and upper edge of what is shaded around a curve, if anything is. */
export function edgesOf({ mean, low, high, std }: IBand): [Values, Values] | null {
  if (!std) {
    return low && high ? [low, high] : null;
  }
  const beside = (sign: number) =>
    mean.map((value, index) => (value === null ? null : value + sign * (std[index] ?? 0)));
  return [beside(-1), beside(1)];
}

/** All that is drawn of these curves within the look's part of the x-axis. */
function valuesOf(curves: ICurve[], { magnified, isLog }: ILook): Values[] {
  return curves.flatMap(({ band }) => {
    // A column's points, and so its spike, may lie as far as its neighbours.
    const reach = band.low ? 1 : 0;
    const isInSight = (_: unknown, index: number) =>
      !magnified ||
      ((band.x[index + reach] ?? band.x[index]!) >= magnified[0] &&
        (band.x[index - reach] ?? band.x[index]!) <= magnified[1]);
    // A mean less its deviation can come as near to 0 as it likes, which no log scale holds.
    const edges = edgesOf(band)?.slice(isLog && band.std ? 1 : 0) ?? [];
    return [band.mean, ...edges].map(values => values.filter(isInSight));
  });
}

/** Those that have not diverged, and do not run far beyond most others. */
function tameCurves(curves: ICurve[], isLog: boolean): ICurve[] {
  const sizeOf = ({ band }: ICurve) => Math.max(...(spanOf([band.mean]) ?? [0]).map(Math.abs));
  const sound = curves.filter(curve => !curve.is_wild);
  const sizes = sound.map(sizeOf).sort((a, b) => a - b);
  const usualSize = sizes[Math.floor(sizes.length / 2)] || Infinity;
  return sound.filter(curve => isLog || sizeOf(curve) <= FAR_BEYOND * usualSize);
}

export function ySpanOf(chart: IChart, look: ILook): Span {
  const curves = curvesOf(chart);
  const { isLog } = look;
  const ofTame = spanOf(valuesOf(tameCurves(curves, isLog), look), isLog);
  const [low, high] = ofTame ?? spanOf(valuesOf(curves, look), isLog) ?? [1, 10];
  if (isLog) {
    const margin = (high / low) ** 0.03 * 1.01;
    return [low / margin, high * margin];
  }
  const margin = (high - low) * 0.03 || Math.abs(high) * 0.1 || 1;
  return [low - margin, high + margin];
}

export function xSpanOf(chart: IChart, look: ILook): Span {
  const places = curvesOf(chart).flatMap(({ band }) => [band.x, band.broken]);
  const [first, last] = look.magnified ?? spanOf(places) ?? [0, 1];
  return first < last ? [first, last] : [first - 1, first + 1];
}

/** The title of the x-axis, and the `unit` that its values are divided by. */
export function xAxisOf(chart: IChart, [, last]: Span): { title: string; unit: number } {
  if (chart.axis !== 'time') {
    return { title: chart.axis === 'tag' ? chart.axis_tag : 'step', unit: 1 };
  }
  const [name, unit] = TIME_UNITS.find(([, seconds]) => last >= 3 * seconds) ?? ['seconds', 1];
  return { title: `${name} since the start`, unit };
}

/** With all the digits that it has, so that no two ticks read alike. */
export function tickText(tick: number): string {
  const size = Math.abs(tick);
  if (size && (size < 1e-4 || size >= 1e12)) {
    return Number(tick.toPrecision(12)).toExponential();
  }
  return tick.toLocaleString('en-US', { maximumSignificantDigits: 14 }).replace(/^-0$/, '0');
}

/** Whether some of a mean is of fewer runs than the rest. */
export const hasThinPart = ({ count }: IBand): boolean => new Set(count?.filter(Boolean)).size > 1;

/** What the chart's shapes mean. */
export function keyTo(chart: IChart): string[] {
  const bands = curvesOf(chart).map(curve => curve.band);
  return [
    bands.some(band => band.std) && 'Means over runs, ± one standard deviation.',
    bands.some(hasThinPart) && 'Faint stretches are of fewer runs.',
    bands.some(band => band.low) && "A run's band reaches from its lowest to its highest values.",
    bands.some(band => band.broken?.length) && '× marks NaN or infinity.'
  ].filter(note => typeof note === 'string');
}

/** What the chart cannot show. */
export function notesOn(chart: IChart, look: ILook): string[] {
  const curves = curvesOf(chart);
  const [bottom, top] = ySpanOf(chart, look);
  const leaving = curves.filter(curve => {
    const [low, high] = spanOf(valuesOf([curve], look), look.isLog) ?? [bottom, top];
    return low < bottom || high > top;
  });
  const [lowest] = spanOf(valuesOf(curves, look)) ?? [1];
  return [
    leaving.length > 0 &&
      `The scale cuts off ${counted(leaving.length, 'curve')} that would flatten the others.`,
    look.isLog && lowest <= 0 && 'Values of 0 or less lie below a log scale.',
    ...chart.notes
  ].filter(note => typeof note === 'string');
}
