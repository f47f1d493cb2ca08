import { IThemeManager } from '@jupyterlab/apputils';
import type { Message } from '@lumino/messaging';
import { Signal } from '@lumino/signaling';
import * as React from 'react';

import { IBoardStatus, isHalted } from '../shared/board';
import { hasRange, IView, placeOf, viewAt, withView } from '../shared/view';
import { Board, Logdir } from './api';
import { TabBar } from './bar';
import { CommandIDs, IContext } from './context';
import { useBoards, VisibilityAwareWidget } from './hooks';
import { boardIcon } from './icon';
import { BoardButton, CopyBadge, LogdirFacts, Notice, RowButton, StateBadge } from './parts';
import { costText, nameOf } from './text';

const PLACE = /^(experiment\/[\w=.,%-]*\/)?([?#].*)?$/;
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

export function isDark(themes: IThemeManager | null): boolean {
  return Boolean(themes?.theme && !themes.isLight(themes.theme));
}

/**
 * A board in a JupyterLab tab. Owns the frame, whose page refreshes by itself while it is seen.
 *
 * The frame loads only once the tab has been shown, and keeps its view when the tab is moved.
 * A restored tab starts at its `savedPlace`, and any other at the view that the board last had.
 */
export class BoardTab extends VisibilityAwareWidget {
  constructor(
    readonly boardId: number,
    private _context: IContext,
    private _themes: IThemeManager | null,
    layoutRestored: Promise<void>,
    savedPlace = ''
  ) {
    super();
    this._place = PLACE.test(savedPlace) ? savedPlace : '';
    this._view = viewAt(this._addressOfPlace());
    this.node.addEventListener('tb-hpc:view', this._notePlace);
    this.node.addEventListener('tb-hpc:status', this._followStatus);
    this.addClass('tbhpc-tab');
    this.title.icon = boardIcon;
    this.title.label = 'TensorBoard';
    this._followBoard();
    _context.boards.changed.connect(this._followBoard, this);
    void layoutRestored.then(() => {
      this._isLaidOut = true;
      this.update();
    });
  }

  readonly placeChanged = new Signal<this, void>(this);

  /** The end of the frame's address, after the board's URL. It holds the whole view. */
  get place(): string {
    const location = this._frameLocation();
    // The hash is empty until TensorBoard has named its dashboard.
    return location?.hash ? placeOf(location.href) : this._place;
  }

  /** The view that the frame shows, or is loading. */
  get view(): IView {
    return this._view;
  }

  /** Where the frame should be: TensorBoard's own state, in our view and JupyterLab's theme. */
  get address(): string {
    const url = new URL(this._frameLocation()?.href ?? this._source ?? this._addressOfPlace());
    url.searchParams.set('darkMode', String(isDark(this._themes)));
    return withView(url.href, this._view);
  }

  protected render(): JSX.Element {
    // A restored tab in the background must not wake its board. Each is briefly shown as it is added.
    if (this.isShown && this._isLaidOut) {
      this._source ??= this.address;
    }
    return (
      <BoardView
        context={this._context}
        id={this.boardId}
        isShown={this.isShown}
        view={this._view}
        isRangeEmpty={this._isRangeEmpty}
        onView={this._changeView}
      >
        {this._source && (
          <iframe
            ref={this._frame}
            className="tbhpc-frame"
            title="TensorBoard"
            src={this._source}
            onLoad={this._followFrame}
          />
        )}
      </BoardView>
    );
  }

  protected onBeforeDetach(message: Message): void {
    // Browsers reload a frame that leaves the document. TensorBoard keeps its view in its URL.
    this._source &&= this.address;
    super.onBeforeDetach(message);
  }

  private _addressOfPlace(): string {
    const boardUrl = this._context.api.boardUrl(this.boardId);
    return new URL(boardUrl + this._place, window.location.href).href;
  }

  /** The frame's location, if the frame holds one of a board's pages. */
  private _frameLocation(): Location | undefined {
    try {
      const location = this._frame.current?.contentWindow?.location;
      return location?.pathname.includes('/tensorboard/') ? location : undefined;
    } catch {
      return undefined; // The browser's own error page may not be read.
    }
  }

  private _changeView = (view: IView): void => {
    this._view = view;
    this._isRangeEmpty = false;
    this._frame.current?.contentWindow?.location.replace(this.address);
    this.update();
  };

  /** Takes the view from the frame's address, since the browser's Back button changes that too. */
  private _followFrame = (): void => {
    const location = this._frameLocation();
    if (location) {
      this._view = viewAt(location.href);
      this._isRangeEmpty &&= hasRange(this._view);
      this._notePlace();
      this.update();
    }
  };

  private _notePlace = (): void => {
    if (this.place !== this._place) {
      this._place = this.place;
      this.placeChanged.emit();
    }
  };

  /** Only the frame's page can learn whether the range is empty, so it passes that on. */
  private _followStatus = (event: CustomEvent<IBoardStatus>): void => {
    this._isRangeEmpty = event.detail.is_range_empty ?? this._isRangeEmpty;
    this.update();
  };

  private _followBoard = (): void => {
    const board = this._context.boards.get(this.boardId);
    if (!board) {
      return;
    }
    this.title.label = board.title;
    this.title.caption = board.logdirs.join('\n');
    // The frame changes between TensorBoard and a status page when the board halts or starts.
    const haltedState = isHalted(board) ? board.state : null;
    if (this._haltedState !== undefined && haltedState !== this._haltedState) {
      this._frameLocation()?.reload();
    }
    this._haltedState = haltedState;
  };

  private _frame = React.createRef<HTMLIFrameElement>();
  private _source: string | undefined;
  private _place: string;
  private _view: IView;
  private _isLaidOut = false;
  private _isRangeEmpty = false;
  private _haltedState: string | null | undefined;
}

function BoardView(
  props: React.PropsWithChildren<{
    context: IContext;
    id: number;
    isShown: boolean;
    view: IView;
    isRangeEmpty: boolean;
    onView: (view: IView) => void;
  }>
) {
  const { context } = props;
  useBoards(context.boards, props.isShown);
  const board = context.boards.get(props.id);
  return (
    <>
      {board && <Toolbar context={context} board={board} />}
      {board && (
        <TabBar
          context={context}
          board={board}
          view={props.view}
          isRangeEmpty={props.isRangeEmpty}
          onView={props.onView}
        />
      )}
      <div className="tbhpc-stage">
        {props.children}
        {board?.empty && <NoLogsYet context={context} board={board} />}
      </div>
    </>
  );
}

function Toolbar({ context, board }: { context: IContext; board: Board }) {
  const { trans } = context;
  const [showsWarnings, setShowsWarnings] = React.useState(false);
  const { progress, warnings } = board;
  return (
    <>
      <div className="tbhpc-toolbar" role="group" aria-label={trans.__('Board controls')}>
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
