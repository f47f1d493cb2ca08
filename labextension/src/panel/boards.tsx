import * as React from 'react';

import { Board, isActive } from '../api';
import { CommandIDs, IContext } from '../context';
import { BoardButton, CopyBadge, Notice, RowButton, StateBadge } from '../parts';
import { costText } from '../text';
import { ShortList } from './section';

export function BoardList({ context }: { context: IContext }) {
  const { boards, trans } = context;
  if (!boards.all.length && !boards.warnings.length) {
    return null;
  }
  const active = boards.all.filter(isActive);
  const rows = [...active, ...boards.all.filter(board => !isActive(board))].map(board => (
    <BoardRow key={board.id} context={context} board={board} />
  ));
  return (
    <section>
      <h2>{trans.__('Recent boards')}</h2>
      {boards.warnings.map(warning => (
        <Notice key={warning} kind="warning">
          {warning}
        </Notice>
      ))}
      <ShortList rows={rows} limit={Math.max(4, active.length)} trans={trans} />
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

function BoardRow({ context, board }: { context: IContext; board: Board }) {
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
        <BoardButton context={context} command={CommandIDs.forget} board={board} />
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
