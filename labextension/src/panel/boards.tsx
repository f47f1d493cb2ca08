import * as React from 'react';

import { Board, isActive } from '../api';
import { CommandIDs, IContext } from '../context';
import { ActionButton, BoardButton, CopyBadge, Notice, RowButton, StateBadge } from '../parts';
import { costText } from '../text';
import { ShortList } from './section';

// Few, since the logs come below them.
const SHOWN_BOARDS = 3;

export function BoardList({ context }: { context: IContext }) {
  const { boards, commands, trans } = context;
  const [last, setLast] = React.useState<{ board: Board; place: number }>();
  const forgotten = last && !boards.get(last.board.id) ? last : undefined;
  if (!boards.all.length && !boards.warnings.length && !forgotten) {
    return null;
  }

  function forget(board: Board, place: number): void {
    setLast({ board, place });
    void commands.execute(CommandIDs.forget, { id: board.id });
  }

  const ordered = [...boards.all.filter(isActive), ...boards.all.filter(b => !isActive(b))];
  const rows = ordered.map((board, place) => (
    <BoardRow key={board.id} context={context} board={board} forget={() => forget(board, place)} />
  ));
  if (forgotten) {
    const { id, title } = forgotten.board;
    rows.splice(
      forgotten.place,
      0,
      <li key={id} className="tbhpc-row">
        <span className="tbhpc-main tbhpc-quiet" role="status">
          {trans.__('Forgot %1. Its logs stay.', title)}
        </span>
        <ActionButton onClick={() => void commands.execute(CommandIDs.restore, { id })}>
          {trans.__('Undo')}
        </ActionButton>
      </li>
    );
  }
  return (
    <section>
      <h2>{trans.__('Recent boards')}</h2>
      {boards.warnings.map(warning => (
        <Notice key={warning} kind="warning">
          {warning}
        </Notice>
      ))}
      <ShortList rows={rows} limit={SHOWN_BOARDS} trans={trans} />
      {boards.older > 0 && (
        <p className="tbhpc-quiet">
          {trans._n(
            '%1 older board is not listed. Its link still works.',
            '%1 older boards are not listed. Their links still work.',
            boards.older
          )}
        </p>
      )}
    </section>
  );
}

function BoardRow(props: { context: IContext; board: Board; forget: () => void }) {
  const { context, board } = props;
  const { commands, trans } = context;
  const options = [...board.args, board.environment].filter(Boolean).join(' ');

  async function show(): Promise<void> {
    await commands.execute(CommandIDs.show, { id: board.id });
    if (board.state === 'stopped') {
      await commands.execute(CommandIDs.restart, { id: board.id });
    }
  }

  return (
    <li className="tbhpc-row">
      <RowButton name={board.title} path={board.logdirs.join(', ')} onClick={() => void show()} />
      <span className="tbhpc-facts">
        <span>{costText(board, trans)}</span>
        <CopyBadge board={board} trans={trans} />
        <StateBadge board={board} trans={trans} />
      </span>
      <span className="tbhpc-actions">
        <BoardButton context={context} command={CommandIDs.stop} board={board} />
        {['stopped', 'failed'].includes(board.state) && !board.job_ending && (
          <BoardButton context={context} command={CommandIDs.restart} board={board} />
        )}
        <BoardButton context={context} command={CommandIDs.rename} board={board} />
        <ActionButton
          label={`${trans.__('Forget')}: ${board.title}`}
          title={commands.caption(CommandIDs.forget, { id: board.id })}
          onClick={props.forget}
        >
          {trans.__('Forget')}
        </ActionButton>
      </span>
      {options && <p className="tbhpc-detail">{options}</p>}
      {board.mirror &&
        ['paused', 'incomplete'].includes(board.mirror_state ?? '') &&
        board.warnings
          .filter(warning => warning.includes(board.mirror ?? ''))
          .map(warning => (
            <p key={warning} className="tbhpc-detail">
              {warning}
            </p>
          ))}
      {board.error && <p className="tbhpc-detail tbhpc-error">{board.error}</p>}
    </li>
  );
}
