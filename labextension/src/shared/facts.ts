// Words for what a board did with its points, and for what an export holds.

import type { Board } from './board';
import { formatNumber, hasRange, IView } from './view';
import type { Translator } from './wording';

/** Something that a board did with its points: a few words, and what they mean. */
export interface IFact {
  text: string;
  detail: string;
}

export function factsOf(board: Board, view: IView, trans: Translator): IFact[] {
  const { attempts, writers, superseded, superseded_others: others, thinned_above: limit } = board;
  const replacedDetail = trans.__(
    'A job resumed from a checkpoint and logged these steps anew. "Show superseded" adds the old values as runs named "NAME (superseded)".'
  );
  const facts: IFact[] = [];
  if (attempts) {
    facts.push({
      text: trans._n('%2 earlier attempt', '%2 earlier attempts', attempts, formatNumber(attempts)),
      detail: trans.__(
        'Training started over in the same folder. The newest has the name of the folder, and earlier ones are runs named "NAME (attempt N)".'
      )
    });
  }
  if (writers) {
    facts.push({
      text: trans._n('%2 other writer', '%2 other writers', writers, formatNumber(writers)),
      detail: trans.__(
        'Several processes logged the same tags in one folder at once. One has the name of the folder, and the others are runs named "NAME (writer N)".'
      )
    });
  }
  if (superseded) {
    facts.push({
      text: trans._n(
        '%2 point replaced by resumed jobs',
        '%2 points replaced by resumed jobs',
        superseded,
        formatNumber(superseded)
      ),
      detail: replacedDetail
    });
  }
  if (others) {
    facts.push({
      text: trans._n(
        '%2 non-scalar value replaced',
        '%2 non-scalar values replaced',
        others,
        formatNumber(others)
      ),
      detail: replacedDetail
    });
  }
  if (limit) {
    facts.push({
      text: hasRange(view)
        ? trans.__('Curves are thinned only above %1 points in this range', formatNumber(limit))
        : trans.__('Curves over %1 points are thinned', formatNumber(limit)),
      detail: trans.__(
        'Spikes and dips are kept. Choose fewer steps to see every point, or export them.'
      )
    });
  }
  return facts;
}

export function exportLabel(view: IView, trans: Translator): string {
  return hasRange(view) ? trans.__('Export range') : trans.__('Export');
}

export function exportCaption(view: IView, trans: Translator): string {
  const endText = (step: number | null, ifOpen: string) =>
    step === null ? ifOpen : trans.__('step %1', formatNumber(step));
  const steps = hasRange(view)
    ? trans.__(
        'from %1 to %2',
        endText(view.from, trans.__('the first step')),
        endText(view.to, trans.__('the last step'))
      )
    : trans.__('at all steps');
  return view.superseded
    ? trans.__('Download every scalar point %1 as CSV, superseded ones too', steps)
    : trans.__('Download every scalar point %1 as CSV', steps);
}
