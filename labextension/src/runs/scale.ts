// What a chart draws, and which values its vertical scale takes in.

import { counted } from '../shared/dom';
import type { IStepRange } from '../shared/view';
import type { IBand, Values } from './data';
import type { IGroupBand } from './seeds';

const FAR_BEYOND = 100; // times the size of a usual curve

export interface ILine {
  label: string;
  runs: string[];
  color: string;
  band: IBand & Partial<IGroupBand>;
  /** It diverged, so it may not stretch the scale until all other curves lie flat. */
  isWild: boolean;
}

export interface IPicture {
  lines: ILine[];
  range: IStepRange;
  isLog: boolean;
}

export type Span = [number, number];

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

const valuesOf = (lines: ILine[]) => lines.flatMap(({ band }) => [band.mean, band.low, band.high]);

/** Those that have not diverged, and do not run far beyond most others. */
function tameLines(lines: ILine[]): ILine[] {
  const sizeOf = ({ band }: ILine) => Math.max(...(spanOf([band.mean]) ?? [0]).map(Math.abs));
  const sound = lines.filter(line => !line.isWild);
  const sizes = sound.map(sizeOf).sort((a, b) => a - b);
  const usualSize = sizes[Math.floor(sizes.length / 2)] || Infinity;
  return sound.filter(line => sizeOf(line) <= FAR_BEYOND * usualSize);
}

export function scaleOf({ lines, isLog }: IPicture): Span {
  const tame = isLog ? lines.filter(line => !line.isWild) : tameLines(lines);
  const [low, high] = spanOf(valuesOf(tame), isLog) ?? spanOf(valuesOf(lines), isLog) ?? [1, 10];
  if (isLog) {
    const margin = (high / low) ** 0.03 * 1.01;
    return [low / margin, high * margin];
  }
  const margin = (high - low) * 0.03 || Math.abs(high) * 0.1 || 1;
  return [low - margin, high + margin];
}

/** What the chart cannot show, in words. */
export function omissionsOf(picture: IPicture): string[] {
  const [bottom, top] = scaleOf(picture);
  const leaving = picture.lines.filter(line => {
    const [low, high] = spanOf(valuesOf([line]), picture.isLog) ?? [bottom, top];
    return low < bottom || high > top;
  });
  const [lowest] = spanOf(valuesOf(picture.lines)) ?? [1];
  return [
    picture.lines.some(({ band }) => band.broken?.length) && '× marks NaN or infinity.',
    picture.lines.some(({ band, runs }) => band.count?.some(count => count < runs.length)) &&
      'Where a seed has no finite value, the mean is of the others.',
    leaving.length > 0 &&
      `The scale leaves out part of ${counted(leaving.length, 'curve')} that would flatten the others. Tick only those to see it.`,
    picture.isLog && lowest <= 0 && 'Values of 0 or less lie below a log scale.'
  ].filter(note => typeof note === 'string');
}
