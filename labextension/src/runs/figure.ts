// The chart as SVG. The page shows the same figure that is saved for a paper.

import { scaleLinear, scaleLog } from 'd3-scale';
import { area, line } from 'd3-shape';

import { svg } from '../shared/dom';
import type { IBand, IChart, ILine, ILook, Values } from './data';
import type { ILineLook } from './looks';
import { edgesOf, hasThinPart, keyTo, notesOn, tickText, xAxisOf, xSpanOf, ySpanOf } from './scale';

// Sizes are in pixels.
const FONT_SIZE = 12;
const LETTER_WIDTH = 7;
const MARGIN = { top: 10, right: 24, bottom: 40 };
const FAR_OUTSIDE = 20000; // Browsers are slow to draw a dashed line to 1e30.
const SAMPLE_WIDTH = 28;
const LEGEND_LINE = 18;
const PAPER = { width: 640, height: 380 };

const FEW_POINTS = 30; // Each of so few gets a marker.
const MARKERS_PER_LINE = 6;

export interface IDrawing {
  chart: IChart;
  look: ILook;
  looks: Map<string, ILineLook>;
}

type Size = { width: number; height: number };

function text(content: string, x: number, y: number, more: Record<string, string> = {}) {
  return svg('text', { x, y, fill: 'currentColor', ...more }, content);
}

function markerAt(look: ILineLook, x: number, y: number) {
  const transform = `translate(${x.toFixed(1)},${y.toFixed(1)})`;
  return svg('path', { d: look.marker, fill: look.color, transform });
}

function stroke(d: string | null, look: ILineLook, width: number, opacity = 1) {
  return svg('path', {
    d: d ?? '',
    fill: 'none',
    stroke: look.color,
    'stroke-width': width,
    'stroke-opacity': opacity,
    'stroke-dasharray': look.dashes,
    'stroke-linejoin': 'round'
  });
}

/** A short piece of a line with its marker, for a legend. */
export function sampleOf(look: ILineLook): SVGElement {
  const shapes = [stroke(`M0,6H${SAMPLE_WIDTH}`, look, 1.8), markerAt(look, SAMPLE_WIDTH / 2, 6)];
  return svg('svg', { width: SAMPLE_WIDTH, height: 12, 'aria-hidden': 'true' }, ...shapes);
}

/** Axes and lines at one size. `x` and `y` give the pixel of a value. */
export class Figure {
  readonly x;
  readonly y;
  readonly node: SVGElement;
  /** The shapes of each line, by its key. */
  readonly groups = new Map<string, SVGElement>();

  constructor(
    private _drawing: IDrawing,
    private _size: Size
  ) {
    const { chart, look } = _drawing;
    const bottom = _size.height - MARGIN.bottom;
    this.y = (look.isLog ? scaleLog : scaleLinear)(ySpanOf(chart, look), [bottom, MARGIN.top]);
    const yTicks = this._yTicks();
    const left = 34 + LETTER_WIDTH * Math.max(2, ...yTicks.map(([, label]) => label.length));
    this.x = scaleLinear(xSpanOf(chart, look), [left, _size.width - MARGIN.right]);
    // The first line is mostly the best, so it is drawn last, on top.
    const lines = chart.lines.map(each => this._line(each)).reverse();
    const box = {
      x: left - 5,
      y: 0,
      width: _size.width - MARGIN.right - left + 10,
      height: bottom
    };
    this.node = svg(
      'svg',
      { ..._size, 'font-size': FONT_SIZE, 'font-family': 'Helvetica, Arial, sans-serif' },
      svg('clipPath', { id: 'plot' }, svg('rect', box)),
      this._axes(yTicks),
      svg('g', { 'clip-path': 'url(#plot)' }, ...lines)
    );
  }

  /** The pixel of a value, which may lie far outside, or below a log scale. */
  heightOf(value: number): number {
    const height = this._drawing.look.isLog && value <= 0 ? FAR_OUTSIDE : this.y(value);
    return Math.min(Math.max(height, -FAR_OUTSIDE), FAR_OUTSIDE);
  }

  private _yTicks(): [number, string][] {
    const count = Math.max(2, (this._size.height - MARGIN.bottom) / 45);
    const { y } = this;
    // A log scale has more ticks than there is room for. Its own format leaves those blank.
    const hasLabel = (tick: number) => !this._drawing.look.isLog || y.tickFormat(count)(tick);
    return y
      .ticks(count)
      .filter(hasLabel)
      .map(tick => [tick, tickText(tick)]);
  }

  private _axes(yTicks: [number, string][]): SVGElement {
    const { chart } = this._drawing;
    const [left = 0, right = 0] = this.x.range();
    const [bottom = 0, top = 0] = this.y.range();
    const [first = 0, last = 0] = this.x.domain();
    const { title, unit } = xAxisOf(chart, [first, last]);
    const room = Math.max(80, 1.7 * LETTER_WIDTH * tickText(Math.round(last / unit)).length);
    const xTicks = scaleLinear([first / unit, last / unit], [left, right])
      .ticks(Math.max(2, (right - left) / room))
      .filter(tick => chart.axis !== 'step' || Number.isInteger(tick));
    const rules = [
      ...xTicks.map(tick => `M${this.x(tick * unit)},${top}V${bottom}`),
      ...yTicks.map(([tick]) => `M${left},${this.y(tick)}H${right}`)
    ];
    const rule = { fill: 'none', stroke: 'currentColor' };
    const centred = { 'text-anchor': 'middle' };
    const yTitle = chart.smoothing ? `${chart.tag} (smoothed)` : chart.tag;
    return svg(
      'g',
      {},
      svg('path', { ...rule, d: rules.join(''), 'stroke-opacity': 0.12 }),
      svg('path', { ...rule, d: `M${left},${top}V${bottom}H${right}`, 'stroke-opacity': 0.6 }),
      ...xTicks.map(tick => text(tickText(tick), this.x(tick * unit), bottom + 17, centred)),
      ...yTicks.map(([tick, label]) =>
        text(label, left - 7, this.y(tick) + 4, { 'text-anchor': 'end' })
      ),
      text(title, (left + right) / 2, bottom + 35, centred),
      text(yTitle, -(top + bottom) / 2, 13, { ...centred, transform: 'rotate(-90)' })
    );
  }

  private _line({ key, curve, runs }: ILine): SVGElement {
    const look = this._drawing.looks.get(key)!;
    const thin = runs.flatMap(({ band }) => [
      stroke(this._path(band), look, 0.9, 0.7),
      ...(curve ? [] : this._markers(band, look)),
      ...this._crosses(band, look)
    ]);
    const group = svg(
      'g',
      { class: 'line' },
      ...thin,
      ...(curve ? this._curve(curve.band, look) : [])
    );
    this.groups.set(key, group);
    return group;
  }

  private _curve(band: IBand, look: ILineLook): SVGElement[] {
    const shapes = this._shade(band, look);
    let mean = band.mean;
    if (hasThinPart(band)) {
      shapes.push(stroke(this._path(band), look, 1.8, 0.35));
      const most = Math.max(...band.count!);
      mean = mean.map((value, index) => (band.count![index] === most ? value : null));
    }
    shapes.push(stroke(this._path(band, mean), look, 1.8));
    return [...shapes, ...this._markers(band, look), ...this._crosses(band, look)];
  }

  private _path(band: IBand, values: Values = band.mean): string | null {
    return line<number | null>()
      .digits(1)
      .defined(value => value !== null)
      .x((_, index) => this.x(band.x[index]!))
      .y(value => this.heightOf(value!))(values);
  }

  private _shade(band: IBand, { color }: ILineLook): SVGElement[] {
    const [lows, highs] = edgesOf(band) ?? [];
    if (!lows || !highs) {
      return [];
    }
    const d = area<number | null>()
      .digits(1)
      .defined(low => low !== null)
      .x((_, index) => this.x(band.x[index]!))
      .y0(low => this.heightOf(low!))
      .y1((_, index) => this.heightOf(highs[index]!))(lows);
    // A spike is a sliver of a run's band, which only its outline makes plain.
    const outline = { stroke: color, 'stroke-opacity': band.low ? 0.45 : 0 };
    return [
      svg('path', { class: 'band', d: d ?? '', fill: color, 'fill-opacity': 0.16, ...outline })
    ];
  }

  /** At some places along a long line, and at each point that no line leads to. */
  private _markers({ x, mean }: IBand, look: ILineLook): SVGElement[] {
    const gap = mean.length <= FEW_POINTS ? 1 : Math.ceil(mean.length / MARKERS_PER_LINE);
    // Those of different lines are staggered, so that they do not cover each other.
    const offset = Math.floor(gap * ((0.5 + 0.382 * look.slot) % 1));
    return mean.flatMap((value, index) => {
      const isAlone = (mean[index - 1] ?? mean[index + 1] ?? null) === null;
      const isMarked = value !== null && (isAlone || index % gap === offset);
      return isMarked ? [markerAt(look, this.x(x[index]!), this.heightOf(value))] : [];
    });
  }

  private _crosses({ broken = [] }: IBand, { color }: ILineLook): SVGElement[] {
    const style = {
      fill: color,
      'font-size': '18',
      'font-weight': 'bold',
      'text-anchor': 'middle'
    };
    return broken.map(place => text('×', this.x(place), MARGIN.top + 10, style));
  }
}

/** The text of an SVG file: black on white, with the legend under the chart. */
export function paperFigure(drawing: IDrawing): string {
  const { chart, look, looks } = drawing;
  const longest = Math.max(0, ...chart.lines.map(each => each.label.length));
  const entryWidth = SAMPLE_WIDTH + 24 + LETTER_WIDTH * longest;
  const width = Math.max(PAPER.width, entryWidth + MARGIN.right);
  const perRow = Math.floor((width - MARGIN.right) / entryWidth);
  const entries = chart.lines.map(({ key, label }, index) => {
    const x = MARGIN.right + entryWidth * (index % perRow);
    const y = PAPER.height + 8 + LEGEND_LINE * Math.floor(index / perRow);
    const parts = [sampleOf(looks.get(key)!), text(label, SAMPLE_WIDTH + 6, 10)];
    return svg('g', { transform: `translate(${x},${y})` }, ...parts);
  });
  const legendEnd = PAPER.height + LEGEND_LINE * Math.ceil(entries.length / perRow);
  const notes = notesOn(chart, look).map((note, index) =>
    text(note, MARGIN.right, legendEnd + LEGEND_LINE * (index + 1))
  );
  const height = legendEnd + 12 + LEGEND_LINE * notes.length;
  const { node } = new Figure(drawing, { width, height: PAPER.height });
  node.setAttribute('height', String(height));
  node.setAttribute('viewBox', `0 0 ${width} ${height}`);
  node.setAttribute('color', '#000');
  node.prepend(svg('desc', {}, keyTo(chart).join(' ')));
  node.children[0]?.after(svg('rect', { width, height, fill: '#fff' }));
  node.append(...entries, ...notes);
  // XML has no way to spell a control character, which a name may hold.
  return new XMLSerializer().serializeToString(node).replace(/\p{Cc}/gu, ' ');
}
