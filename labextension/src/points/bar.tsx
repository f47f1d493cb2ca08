import { TranslationBundle } from '@jupyterlab/translation';
import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Board, hasEveryPoint, messageOf } from '../api';
import { CommandIDs, IContext } from '../context';
import { BoardButton, Notice } from '../parts';
import { factsOf } from './facts';
import { formatNumber, hasRange, IStepRange, IView, parseRange } from './view';

/** The line of a board's tab that says what the board did with its points, and changes the view. */
export function PointsBar(props: {
  context: IContext;
  board: Board;
  view: IView;
  isRangeEmpty: boolean;
  onView: (view: IView) => void;
}) {
  const { context, view, onView } = props;
  const { trans } = context;
  const [problem, setProblem] = React.useState('');
  const board = useBoardOnScreen(props.board);
  if (!hasEveryPoint(board) || board.empty) {
    return null;
  }
  return (
    <>
      <div
        className="tbhpc-toolbar tbhpc-points"
        role="group"
        aria-label={trans.__('Points shown')}
      >
        <RangeForm
          range={view}
          trans={trans}
          onRange={range => onView({ ...view, ...range })}
          onProblem={setProblem}
        />
        {props.isRangeEmpty && (
          <strong role="status">{trans.__('No points in these steps')}</strong>
        )}
        {factsOf(board, view, trans).map(({ text, detail }) => (
          <span key={text} className="tbhpc-quiet" title={detail}>
            {text}
          </span>
        ))}
        {Boolean(board.superseded || board.superseded_others || view.superseded) && (
          <label>
            <input
              type="checkbox"
              checked={view.superseded}
              onChange={() => onView({ ...view, superseded: !view.superseded })}
            />
            {trans.__('Show superseded')}
          </label>
        )}
        <BoardButton context={context} command={CommandIDs.exportScalars} board={board} />
      </div>
      {problem && <Notice kind="error">{problem}</Notice>}
    </>
  );
}

/** A board that sleeps or wakes has no counts, but its charts stay on screen. */
function useBoardOnScreen(board: Board): Board {
  const onScreen = React.useRef(board);
  if (board.state !== 'asleep' && board.state !== 'starting') {
    onScreen.current = board;
  }
  return onScreen.current;
}

function RangeForm(props: {
  range: IStepRange;
  trans: TranslationBundle;
  onRange: (range: IStepRange) => void;
  onProblem: (message: string) => void;
}) {
  const { range, trans, onRange, onProblem } = props;
  // What has been typed and not yet applied. Without it, the fields show the range in force.
  const [draft, setDraft] = React.useState<{ from: string; to: string } | null>(null);
  const fields = draft ?? { from: formatNumber(range.from), to: formatNumber(range.to) };

  function dropDraft(): void {
    setDraft(null);
    onProblem('');
  }
  React.useEffect(dropDraft, [range.from, range.to]);

  function apply(event: React.FormEvent): void {
    event.preventDefault();
    try {
      const { from, to } = parseRange(fields.from, fields.to, trans);
      dropDraft();
      if (from !== range.from || to !== range.to) {
        onRange({ from, to });
      }
    } catch (error) {
      onProblem(messageOf(error));
    }
  }

  const field = (end: keyof IStepRange, label: string, placeholder: string) => (
    <input
      type="text"
      aria-label={label}
      placeholder={placeholder}
      value={fields[end]}
      onChange={event => setDraft({ ...fields, [end]: event.target.value })}
      onKeyDown={event => event.key === 'Escape' && dropDraft()}
    />
  );
  return (
    <form onSubmit={apply} autoComplete="off">
      {trans.__('Steps')}
      {field('from', trans.__('From step'), trans.__('first'))}
      {trans.__('to')}
      {field('to', trans.__('To step'), trans.__('last'))}
      {draft && (
        <Button minimal type="submit" className="tbhpc-action">
          {trans.__('Apply')}
        </Button>
      )}
      {hasRange(range) && (
        <Button
          minimal
          type="button"
          className="tbhpc-action"
          onClick={() => onRange({ from: null, to: null })}
        >
          {trans.__('All steps')}
        </Button>
      )}
    </form>
  );
}
