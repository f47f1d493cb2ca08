// What goes into the table: its cells, and what a run's row opens to.

import { h, svg, timeText } from '../shared/dom';
import type { IBadge, IBand, ICell, IDetails } from './data';
import { spanOf } from './scale';

const SPARK = { width: 78, height: 16 };

export const badgeOf = ({ text, fate }: IBadge): HTMLElement =>
  h('span', { className: `status ${fate}` }, text);

function sparkline({ x, mean, low = mean, high = mean }: IBand): SVGElement {
  const [first, last] = spanOf([x]) ?? [0, 0];
  const [bottom, top] = spanOf([low, high]) ?? [0, 0];
  const pointsOf = (values: IBand['mean']) =>
    values.flatMap((value, index) => {
      const across = (x[index]! - first) / (last - first || 1);
      const down = 1 - ((value ?? 0) - bottom) / (top - bottom || 1);
      return value === null ? [] : [`${1 + SPARK.width * across},${1 + SPARK.height * down}`];
    });
  const outline = [...pointsOf(low), ...pointsOf(high).reverse()];
  return svg(
    'svg',
    { class: 'spark', 'aria-hidden': 'true' },
    svg('polygon', { points: outline.join(' ') }),
    svg('polyline', { points: pointsOf(mean).join(' ') })
  );
}

export function contentOf(cell: ICell, now: number): (Node | string)[] {
  if (cell.badges) {
    return cell.badges.flatMap(badge => [badgeOf(badge), ' ']);
  }
  if (cell.spark) {
    return [sparkline(cell.spark)];
  }
  return [cell.time === undefined ? cell.text : timeText(cell.time, now)];
}

/** Why a run has its fate, what its job printed last, and its whole configuration. */
export function detailsOf({ sentences, output, sources }: IDetails): HTMLElement {
  const parts = (sources ?? []).flatMap(({ origin, values }) => [
    h('p', { className: 'quiet' }, `From ${origin}`),
    h(
      'dl',
      {},
      ...Object.entries(values).map(([key, value]) =>
        h('div', {}, h('dt', {}, key), h('dd', {}, String(value)))
      )
    )
  ]);
  return h(
    'div',
    { className: 'details' },
    ...sentences.map(sentence => h('p', {}, sentence)),
    output && h('p', { className: 'quiet' }, `The end of ${output[0]}`),
    output && h('pre', {}, output[1].join('\n')),
    ...parts,
    sources?.length === 0 && h('p', { className: 'quiet' }, 'No hyperparameters were found.')
  );
}
