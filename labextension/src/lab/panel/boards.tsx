import * as React from 'react';

import { isHalted } from '../../shared/board';
import { Board } from '../api';
import { CommandIDs, IContext } from '../context';
import {
  ActionButton,
  BoardButton,
  CopyBadge,
  Notice,
  RowButton,
  RunsButton,
  StateBadge
} from '../parts';
import { costText } from '../text';
import { matchesFilter } from './matching';
import { ShortList } from './section';

// Only a few boards show at first, since the logs come below them.
const SHOWN_BOARDS = 3;

const pathsOf = (board: Board) => board.logdirs.join(', ');
const optionsText = (board: Board) => [...board.args, board.environment].filter(Boolean).join(' ');

/** The boards, most recently opened first. Stop and Forget move no row. */
export function BoardList({ context, filter }: { context: IContext; filter: string }) {
  const { boards, commands, trans } = context;
  const [askedToForget, setAskedToForget] = React.useState<Board[]>([]);
  const forgotten = askedToForget.filter(board => !boards.get(board.id));
  const listed = [...boards.all, ...forgotten]
    .filter(board => matchesFilter(filter, board.title, `${pathsOf(board)} ${optionsText(board)}`))
    .sort((one, other) => other.opened - one.opened);
  if (!listed.length && !boards.warnings.length && !boards.older) {
    return null;
  }

  function forget(board: Board): void {
    setAskedToForget([...askedToForget.filter(other => other.id !== board.id), board]);
    void commands.execute(CommandIDs.forget, { id: board.id });
  }

  const rows = listed.map(board => (
    <SteadyRow key={board.id} keepsHeight={forgotten.includes(board)}>
      {forgotten.includes(board) ? (
        <ForgottenRow context={context} board={board} />
      ) : (
        <BoardRow context={context} board={board} forget={() => forget(board)} />
      )}
    </SteadyRow>
  ));
  return (
    <section>
      <h2>{trans.__('Recent boards')}</h2>
      {boards.warnings.map(warning => (
        <Notice key={warning} kind="warning">
          {warning}
        </Notice>
      ))}
      <ShortList rows={rows} limit={SHOWN_BOARDS + forgotten.length} trans={trans} />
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

/** A row that can keep the height that it had, so that the rows below it stay where they are. */
function SteadyRow(props: React.PropsWithChildren<{ keepsHeight: boolean }>) {
  const row = React.useRef<HTMLLIElement>(null);
  const minHeight = props.keepsHeight ? row.current?.getBoundingClientRect().height : undefined;
  return (
    <li ref={row} className="tbhpc-row" style={{ boxSizing: 'border-box', minHeight }}>
      {props.children}
    </li>
  );
}

function ForgottenRow({ context, board }: { context: IContext; board: Board }) {
  const { commands, trans } = context;
  return (
    <>
      <span className="tbhpc-main tbhpc-quiet" role="status">
        {trans.__('Forgot %1. Its logs stay.', board.title)}
      </span>
      <ActionButton
        label={`${trans.__('Undo')}: ${board.title}`}
        onClick={() => void commands.execute(CommandIDs.restore, { id: board.id })}
      >
        {trans.__('Undo')}
      </ActionButton>
    </>
  );
}

function BoardRow(props: { context: IContext; board: Board; forget: () => void }) {
  const { context, board } = props;
  const { commands, trans } = context;
  const options = optionsText(board);
  const { mirror, mirror_state: copyState } = board;
  const hasCopyProblem = mirror && (copyState === 'paused' || copyState === 'incomplete');
  const copyWarnings = hasCopyProblem ? board.warnings.filter(text => text.includes(mirror)) : [];

  async function show(command: string): Promise<void> {
    await commands.execute(command, { id: board.id });
    void context.boards.touch(board.id);
    if (board.state === 'stopped') {
      await commands.execute(CommandIDs.restart, { id: board.id });
    }
  }

  return (
    <>
      <RowButton
        name={board.title}
        path={pathsOf(board)}
        onClick={() => void show(CommandIDs.show)}
      />
      <span className="tbhpc-facts">
        <span>{costText(board, trans)}</span>
        <CopyBadge board={board} trans={trans} />
        <StateBadge board={board} trans={trans} />
      </span>
      <span className="tbhpc-actions">
        <RunsButton
          name={board.title}
          trans={trans}
          onClick={() => void show(CommandIDs.showRuns)}
        />
        <BoardButton context={context} command={CommandIDs.stop} board={board} />
        {isHalted(board) && (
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
      {copyWarnings.map(warning => (
        <p key={warning} className="tbhpc-detail">
          {warning}
        </p>
      ))}
      {board.error && <p className="tbhpc-detail tbhpc-error">{board.error}</p>}
    </>
  );
}
