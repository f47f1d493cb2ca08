// What a board's tab has around its frames.

import * as React from 'react';

import { Side } from '../shared/sides';
import { Board, Logdir } from './api';
import { IViewProps, TabBar } from './bar';
import { CommandIDs, IContext } from './context';
import { useBoards } from './hooks';
import { BoardButton, CopyBadge, LogdirFacts, Notice, RowButton, StateBadge } from './parts';
import { costText, nameOf } from './text';

const TOOLBAR = [
  CommandIDs.keepLogs,
  CommandIDs.changeRuns,
  CommandIDs.rename,
  CommandIDs.restart,
  CommandIDs.stop,
  CommandIDs.copyLink,
  CommandIDs.openInBrowser,
  CommandIDs.showLog
];

interface ISideProps {
  context: IContext;
  side: Side;
  onSide: (side: Side) => void;
}

export function BoardView(
  props: React.PropsWithChildren<ISideProps & IViewProps & { id: number; isShown: boolean }>
) {
  const { context } = props;
  useBoards(context.boards, props.isShown);
  const board = context.boards.get(props.id);
  return (
    <>
      {board && <Toolbar context={context} board={board} side={props.side} onSide={props.onSide} />}
      {board && props.side === 'tensorboard' && <TabBar {...props} board={board} />}
      <div className="tbhpc-stage">
        {props.children}
        {board?.empty && <NoLogsYet context={context} board={board} />}
      </div>
    </>
  );
}

function SideSwitch({ context: { trans }, side, onSide }: ISideProps) {
  const labels = [
    ['tensorboard', 'TensorBoard'],
    ['runs', trans.__('Runs')]
  ] as const;
  return (
    <span className="tbhpc-sides">
      {labels.map(([each, label]) => (
        <button key={each} type="button" aria-pressed={each === side} onClick={() => onSide(each)}>
          {label}
        </button>
      ))}
    </span>
  );
}

function Toolbar({ board, ...sideProps }: ISideProps & { board: Board }) {
  const { context } = sideProps;
  const { trans } = context;
  const [showsWarnings, setShowsWarnings] = React.useState(false);
  const { progress, warnings } = board;
  return (
    <>
      <div className="tbhpc-toolbar" role="group" aria-label={trans.__('Board controls')}>
        <SideSwitch {...sideProps} />
        <span role="status">
          <StateBadge board={board} trans={trans} />
        </span>
        {progress && (
          <progress
            aria-label={trans.__('Loading')}
            max={progress.bytes}
            value={progress.bytes ? progress.bytes_read : undefined}
          />
        )}
        <span className="tbhpc-cost">{costText(board, trans)}</span>
        <CopyBadge board={board} trans={trans} />
        {warnings.length > 0 && (
          <button
            type="button"
            className="tbhpc-warnings"
            aria-expanded={showsWarnings}
            onClick={() => setShowsWarnings(!showsWarnings)}
          >
            {trans._n('%1 warning', '%1 warnings', warnings.length)}
          </button>
        )}
        <span className="tbhpc-spacer" />
        {TOOLBAR.map(command => (
          <BoardButton key={command} context={context} command={command} board={board} />
        ))}
      </div>
      {showsWarnings && warnings.length > 0 && (
        <Notice kind="warning">
          {warnings.map(warning => (
            <p key={warning}>{warning}</p>
          ))}
        </Notice>
      )}
    </>
  );
}

function NoLogsYet({ context, board }: { context: IContext; board: Board }) {
  const { api, commands, trans } = context;
  const [nearby, setNearby] = React.useState<Logdir[]>([]);
  React.useEffect(() => {
    if (!board.job && board.logdirs[0]) {
      api.near(board.logdirs[0]).then(
        search => setNearby(search.logdirs.slice(0, 6)),
        () => setNearby([])
      );
    }
  }, [board.id]);
  const { args, environment } = board;
  const open = (path: string) =>
    void commands.execute(CommandIDs.open, { logdirs: [path], args, environment });
  return (
    <div className="tbhpc-empty tbhpc-panel">
      <div className="tbhpc-page">
        <h1>{trans.__('No logs here yet')}</h1>
        {board.warnings.map(warning => (
          <p key={warning}>{warning}</p>
        ))}
        {nearby.length > 0 && (
          <section>
            <h2>{trans.__('Logs nearby')}</h2>
            <ul className="tbhpc-list">
              {nearby.map(logdir => (
                <li key={logdir.path} className="tbhpc-row">
                  <RowButton
                    name={nameOf(logdir.path)}
                    path={logdir.path}
                    onClick={() => open(logdir.path)}
                  />
                  <LogdirFacts logdir={logdir} trans={trans} />
                </li>
              ))}
            </ul>
          </section>
        )}
      </div>
    </div>
  );
}
