import uPlot from 'uplot';

import type { IStepRange } from '../shared/view';
import type { IBand, Values } from './data';
import { counted, h, shortNumber, svg } from '../shared/dom';
import { indexAt } from './seeds';
import { ILine, IPicture, scaleOf, Span, spanOf } from './scale';

/** The one chart. It draws what it is given, and reports zooms rather than making them. */
export class Chart {
  readonly node = h('div', { className: 'chart', role: 'img' });
  readonly readout = h('p', { className: 'readout' });

  constructor(private _onZoom: (range: IStepRange) => void) {
    this.node.addEventListener('dblclick', () => _onZoom({ from: null, to: null }));
    new ResizeObserver(() => this._plot?.setSize(this._size())).observe(this.node);
  }

  draw(picture = this._picture): void {
    this._picture = picture;
    this._plot?.destroy();
    this._plot = undefined;
    const steps = spanOf(picture.lines.flatMap(({ band }) => [band.step, band.broken]));
    if (steps) {
      this._plot = this._plotOf(picture, steps);
      this._plot.over.append(
        svg('svg', { class: 'highlight', 'aria-hidden': 'true' }, this._highlight)
      );
    }
    this.highlight();
  }

  highlight(run?: string): void {
    const line = this._picture.lines.find(line => run !== undefined && line.runs.includes(run));
    const plot = this._plot;
    const moves = line?.band.mean.map((mean, index, means) => {
      if (!plot || mean === null) {
        return '';
      }
      const place = `${plot.valToPos(line.band.step[index]!, 'x')},${this._height(plot, mean)}`;
      return (means[index - 1] ?? null) === null ? `M${place}h0` : `L${place}`;
    });
    this._highlight.setAttribute('d', moves?.join('') ?? '');
    this._highlight.setAttribute('stroke', line?.color ?? '');
    this.node.classList.toggle('dimmed', Boolean(line));
  }

  private _size(): { width: number; height: number } {
    return { width: Math.max(200, this.node.clientWidth), height: this.node.clientHeight || 200 };
  }

  /** Far-off values are brought near, since a canvas drops a path that has a huge coordinate. */
  private _bounded(value: number): number {
    const [low, high] = this._scale;
    const reach = this._picture.isLog ? (high / low) ** 3 : 20 * (high - low);
    const [least, most] = this._picture.isLog
      ? [low / reach, high * reach]
      : [low - reach, high + reach];
    return Math.min(Math.max(value, least), most);
  }

  private _height(plot: uPlot, value: number, onCanvas = false): number {
    return plot.valToPos(this._bounded(value), 'y', onCanvas);
  }

  private _plotOf(picture: IPicture, [first, last]: Span): uPlot {
    const { lines, range, isLog } = picture;
    const from = range.from ?? first;
    const to = range.to ?? last;
    const style = getComputedStyle(this.node);
    const rule = { stroke: style.getPropertyValue('--line'), width: 1 };
    const axis = { stroke: style.color, grid: rule, ticks: rule };
    const labels = (_: uPlot, values: Values) =>
      values.map(v => (v === null ? '' : shortNumber(v)));
    const wholeSteps = Array.from(
      { length: 54 },
      (_, n) => [1, 2, 5][n % 3]! * 10 ** Math.floor(n / 3)
    );
    const paths = uPlot.paths.linear!();
    const [low, high] = (this._scale = scaleOf(picture));
    // Within a decade or so, powers of ten would leave a log axis with no label.
    const logTicks = () =>
      [0, 1, 2, 3, 4].map(n => Number((low * (high / low) ** ((n + 0.5) / 5)).toPrecision(3)));
    const isNarrowLog = isLog && high / low < 100;
    const options: uPlot.Options = {
      ...this._size(),
      mode: 2,
      legend: { show: false },
      cursor: {
        y: false,
        points: { show: false },
        drag: { x: true, y: false, setScale: false, dist: 4 },
        bind: { dblclick: () => null }
      },
      scales: {
        x: { time: false, auto: false, range: from < to ? [from, to] : [from - 1, from + 1] },
        y: { auto: false, distr: isLog ? 3 : 1, range: this._scale }
      },
      axes: [
        { ...axis, size: 30, space: 80, incrs: wholeSteps, values: labels },
        {
          ...axis,
          size: 76,
          values: labels,
          ...(isNarrowLog && { splits: logTicks, filter: (_, all) => all })
        }
      ],
      series: [
        {},
        ...lines.map(line => ({
          stroke: line.color,
          width: 1.5,
          paths,
          facets: [{ scale: 'x' }, { scale: 'y' }]
        }))
      ],
      hooks: {
        drawAxes: [plot => this._drawAround(plot)],
        setCursor: [plot => this._followCursor(plot)],
        setSelect: [plot => this._zoom(plot)]
      }
    };
    const means = (band: IBand) =>
      band.mean.map(mean => (mean === null ? null : this._bounded(mean)));
    const data = [null, ...lines.map(({ band }) => [band.step, means(band)])];
    return new uPlot(options, data as unknown as uPlot.AlignedData, this.node);
  }

  /** All but the lines: bands, points that stand alone, and marks for what is not finite. */
  private _drawAround(plot: uPlot): void {
    const { ctx, bbox } = plot;
    const across = (step: number) => plot.valToPos(step, 'x', true);
    const fill = (steps: number[], lows: Values, highs: Values, alpha: number) => {
      const known = steps.map((_, index) => index).filter(index => lows[index] !== null);
      const trace = (values: Values) => (index: number) =>
        ctx.lineTo(across(steps[index]!), this._height(plot, values[index]!, true));
      ctx.globalAlpha = alpha;
      ctx.beginPath();
      known.forEach(trace(lows));
      known.reverse().forEach(trace(highs));
      ctx.fill();
    };
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left - 6, bbox.top, bbox.width + 12, bbox.height);
    ctx.clip();
    Object.assign(ctx, {
      font: `bold ${18 * devicePixelRatio}px sans-serif`,
      lineJoin: 'round',
      textAlign: 'center',
      textBaseline: 'top'
    });
    for (const { band, color } of this._picture.lines) {
      const { step, mean, low, high, deviation } = band;
      ctx.fillStyle = color;
      if (low && high) {
        fill(step, low, high, deviation ? 0.1 : 0.2);
        // A spike is a sliver of the band, which only its outline makes plain.
        Object.assign(ctx, { globalAlpha: 0.45, strokeStyle: color, lineWidth: devicePixelRatio });
        ctx.stroke();
      }
      if (deviation) {
        const beside = (sign: number) =>
          mean.map((value, index) =>
            value === null ? null : value + sign * (deviation[index] ?? 0)
          );
        fill(step, beside(-1), beside(1), 0.25);
      }
      ctx.globalAlpha = 1;
      mean.forEach((value, index) => {
        const isAlone = (mean[index - 1] ?? null) === null && (mean[index + 1] ?? null) === null;
        if (value !== null && (isAlone || mean.length <= 30)) {
          const [top, bottom] = [high?.[index], low?.[index]].map(end =>
            this._height(plot, isAlone ? (end ?? value) : value, true)
          ) as Span;
          const radius = 2.5 * devicePixelRatio;
          ctx.fillRect(
            across(step[index]!) - radius,
            top - radius,
            2 * radius,
            bottom - top + 2 * radius
          );
        }
      });
      band.broken?.forEach(at => ctx.fillText('×', across(at), bbox.top));
    }
    ctx.restore();
  }

  private _followCursor(plot: uPlot): void {
    const { left = -1, top = -1 } = plot.cursor;
    const step = plot.posToVal(left, 'x');
    let nearest: { line: ILine; index: number; distance: number } | undefined;
    for (const line of left < 0 ? [] : this._picture.lines) {
      const next = indexAt(line.band.step, step);
      for (const index of [next - 1, next]) {
        const mean = line.band.mean[index] ?? null;
        if (mean !== null) {
          const across = plot.valToPos(line.band.step[index]!, 'x') - left;
          const distance = Math.hypot(across, this._height(plot, mean) - top);
          nearest =
            distance < (nearest?.distance ?? Infinity) ? { line, index, distance } : nearest;
        }
      }
    }
    this.highlight(nearest?.line.runs[0]);
    this.readout.textContent = nearest ? readoutOf(nearest.line, nearest.index) : '';
  }

  private _zoom(plot: uPlot): void {
    const { left, width } = plot.select;
    if (width > 0) {
      const from = plot.posToVal(left, 'x');
      const to = plot.posToVal(left + width, 'x');
      this._onZoom({ from: Math.floor(from), to: Math.ceil(to) });
    }
  }

  private _plot: uPlot | undefined;
  private _picture: IPicture = { lines: [], range: { from: null, to: null }, isLog: false };
  private _scale: Span = [0, 1];
  private _highlight = svg('path', {});
}

export function readoutOf({ label, band }: ILine, index: number): string {
  const at = (values?: Values) => shortNumber(values?.[index] ?? NaN);
  const step = at(band.step);
  if (band.count) {
    const spread = band.deviation?.[index] === null ? '' : ` ± ${at(band.deviation)}`;
    return `${label}, near step ${step}: mean ${at(band.mean)}${spread} of ${counted(band.count[index]!, 'run')}`;
  }
  return band.low
    ? `${label}, near step ${step}: about ${at(band.mean)}, from ${at(band.low)} to ${at(band.high)}`
    : `${label}, step ${step}: ${at(band.mean)}`;
}
