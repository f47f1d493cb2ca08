import { counted, h, shortNumber } from '../shared/dom';
import type { ICurve, Span, Values } from './data';
import { Figure, IDrawing, sampleOf } from './figure';
import { curvesIn, keyTo, notesOn, xAxisOf } from './scale';

const SHORTEST_DRAG = 5; // pixels

/** The chart with its legend and caption. It reports zooms rather than making them. */
export class Chart {
  readonly node = h('figure');

  /** `onZoom` gets a part of the x-axis, or null for all of it. */
  constructor(private _onZoom: (span: Span | null) => void) {
    const plot = this._plot;
    const caption = h('figcaption', {}, this._readout, this._notes);
    this.node.append(plot, this._legend, caption);
    plot.ondblclick = () => _onZoom(null);
    plot.onpointerdown = event => this._startDrag(event);
    plot.onpointermove = event => this._followPointer(event);
    plot.onpointerup = event => this._endDrag(event);
    plot.onpointercancel = () => this._endDrag();
    plot.onpointerleave = this._legend.onpointerleave = () => this.highlight();
    new ResizeObserver(() => this._drawFigure()).observe(plot);
  }

  /** `tickedCount` rows are ticked, of which the chart may have only the first. */
  show(drawing: IDrawing, tickedCount: number): void {
    const { chart, look, looks } = drawing;
    const shown = JSON.stringify([chart, look, [...looks], tickedCount]);
    if (shown === this._shown) {
      return;
    }
    this._shown = shown;
    this._drawing = drawing;
    const entries = chart.lines.map(({ key, label }) =>
      h('li', { onpointerenter: () => this.highlight(key) }, sampleOf(looks.get(key)!), label)
    );
    this._legend.replaceChildren(...entries);
    const count = chart.lines.length;
    const notes = [
      count === 0 && 'No ticked row has points here.',
      count > 0 &&
        count < tickedCount &&
        `It draws ${count} of ${counted(tickedCount, 'ticked row')}.`,
      ...notesOn(chart, look),
      ...keyTo(chart),
      count > 0 && (look.magnified ? 'Double-click to see it all.' : 'Drag to zoom.')
    ];
    this._notes.textContent = this._notes.title = notes.filter(Boolean).join(' ');
    const axis = chart.axis === 'tag' ? chart.axis_tag : chart.axis;
    this._plot.ariaLabel = `${chart.tag} by ${axis}. Curves: ${count}.`;
    this._drawFigure();
  }

  /** Dims all lines but the one with this key, if there is one. */
  highlight(key?: string, readout = ''): void {
    const groups = this._figure?.groups ?? new Map<string, SVGElement>();
    const isShown = key !== undefined && groups.has(key);
    groups.forEach((group, other) => group.classList.toggle('dimmed', isShown && other !== key));
    this._readout.textContent = readout;
  }

  private _drawFigure(): void {
    const { clientWidth: width, clientHeight: height } = this._plot;
    if (this._drawing && width && height) {
      this._figure = new Figure(this._drawing, { width, height });
      this._figure.node.ariaHidden = 'true'; // The plot around it has its name.
      this._plot.replaceChildren(this._figure.node, this._selection);
    }
  }

  private _placeOf(event: PointerEvent): [x: number, y: number] {
    const box = this._plot.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  private _startDrag(event: PointerEvent): void {
    if (event.button === 0) {
      this._dragStart = this._placeOf(event)[0];
      this._plot.setPointerCapture(event.pointerId);
    }
  }

  private _endDrag(event?: PointerEvent): void {
    const start = this._dragStart;
    const end = event && this._placeOf(event)[0];
    this._dragStart = undefined;
    this._selection.style.width = '0';
    const x = this._figure?.x.copy().clamp(true);
    if (x && start !== undefined && end !== undefined && Math.abs(end - start) >= SHORTEST_DRAG) {
      this._onZoom([x.invert(Math.min(start, end)), x.invert(Math.max(start, end))]);
    }
  }

  private _followPointer(event: PointerEvent): void {
    const [x, y] = this._placeOf(event);
    if (this._dragStart !== undefined) {
      this._selection.style.left = `${Math.min(x, this._dragStart)}px`;
      this._selection.style.width = `${Math.abs(x - this._dragStart)}px`;
    } else if (this._figure && this._drawing) {
      const nearest = nearestPoint(this._figure, this._drawing, x, y);
      const axis = xAxisOf(this._drawing.chart, this._figure.x.domain() as Span);
      this.highlight(nearest?.key, nearest && readoutOf(nearest.curve, nearest.index, axis));
    }
  }

  private _drawing: IDrawing | undefined;
  private _shown = '';
  private _figure: Figure | undefined;
  private _dragStart: number | undefined;
  private _plot = h('div', { className: 'plot', role: 'img' });
  private _selection = h('div', { className: 'selection' });
  private _legend = h('ul', { className: 'legend', ariaLabel: 'Legend' });
  private _readout = h('p', { className: 'readout' });
  private _notes = h('p');
}

function nearestPoint(figure: Figure, { chart }: IDrawing, x: number, y: number) {
  let nearest: { key: string; curve: ICurve; index: number } | undefined;
  let shortest = Infinity;
  for (const line of chart.lines) {
    for (const curve of curvesIn(line)) {
      curve.band.mean.forEach((mean, index) => {
        const across = figure.x(curve.band.x[index]!) - x;
        const distance = mean === null ? Infinity : Math.hypot(across, figure.heightOf(mean) - y);
        if (distance < shortest) {
          shortest = distance;
          nearest = { key: line.key, curve, index };
        }
      });
    }
  }
  return nearest;
}

/** One column of a curve in words. */
function readoutOf(
  { label, band }: ICurve,
  index: number,
  axis: { title: string; unit: number }
): string {
  const at = (values?: Values) => shortNumber(values?.[index] ?? NaN);
  const place = `${axis.title} ${shortNumber(band.x[index]! / axis.unit)}`;
  if (band.count) {
    const spread = band.std?.[index] === null ? '' : ` ± ${at(band.std)}`;
    const runs = counted(band.count[index]!, 'run');
    return `${label}, near ${place}: mean ${at(band.mean)}${spread} of ${runs}`;
  }
  return band.low
    ? `${label}, near ${place}: about ${at(band.mean)}, from ${at(band.low)} to ${at(band.high)}`
    : `${label}, ${place}: ${at(band.mean)}`;
}
