// What a row of the table opens to: why it has its fate, and its whole configuration.

import { IConfigSource, Row } from './data';
import { h } from '../shared/dom';

/** `sources` is undefined while they are fetched, and in a snapshot. */
export function detailsOf(row: Row, sources: IConfigSource[] | undefined): HTMLElement {
  const sentences = [row.reason, ...row.notes.filter(note => !row.reason.includes(note))];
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
    ...parts,
    sources?.length === 0 && h('p', { className: 'quiet' }, 'No hyperparameters were found.')
  );
}
