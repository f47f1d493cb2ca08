import { IThemeManager } from '@jupyterlab/apputils';
import type { Message } from '@lumino/messaging';
import { Signal } from '@lumino/signaling';
import * as React from 'react';

import { IBoardStatus, isHalted } from '../shared/board';
import { RUNS, Side } from '../shared/sides';
import { hasRange, IView, viewAt, withView } from '../shared/view';
import { BoardView } from './board-view';
import { IContext } from './context';
import { BoardFrame } from './frame';
import { VisibilityAwareWidget } from './hooks';
import { boardIcon } from './icon';

const PLACE = /^(experiment\/[\w=.,%-]*\/)?([?#].*)?$/;
const RUNS_PLACE = /^runs([?#].*)?$/;

/** What a workspace holds of a tab. It may have been edited, or be of an earlier release. */
export interface ISavedTab {
  side?: unknown;
  /** The end of TensorBoard's address, after the board's URL. It holds the whole view. */
  place?: unknown;
  runsPlace?: unknown;
}

/** The address of one of a board's pages in JupyterLab's theme. */
export function withTheme(address: string, themes: IThemeManager | null): string {
  const isDark = Boolean(themes?.theme && !themes.isLight(themes.theme));
  const url = new URL(address);
  url.searchParams.set('darkMode', String(isDark));
  return url.href;
}

const matching = (pattern: RegExp, saved: unknown) =>
  typeof saved === 'string' && pattern.test(saved) ? saved : undefined;

/**
 * A board in a JupyterLab tab. It has a frame for each side, whose page refreshes while it is seen.
 *
 * A frame loads only once it has been shown, and keeps its view when the tab is moved.
 * A restored tab starts where it was, and any other at the views that the board last had.
 */
export class BoardTab extends VisibilityAwareWidget {
  /** Emitted when `saved` may have changed. */
  readonly changed = new Signal<this, void>(this);

  constructor(
    readonly boardId: number,
    private _context: IContext,
    private _themes: IThemeManager | null,
    layoutRestored: Promise<void>,
    saved: ISavedTab
  ) {
    super();
    const boardUrl = new URL(_context.api.boardUrl(boardId), window.location.href).href;
    this._frames = {
      tensorboard: new BoardFrame('TensorBoard', boardUrl, matching(PLACE, saved.place) ?? ''),
      runs: new BoardFrame('Runs', boardUrl, matching(RUNS_PLACE, saved.runsPlace) ?? RUNS)
    };
    this._side = saved.side === 'runs' ? 'runs' : 'tensorboard';
    this._view = viewAt(this._frames.tensorboard.address);
    this.node.addEventListener('tb-hpc:view', () => this.changed.emit());
    this.node.addEventListener('tb-hpc:status', this._followStatus);
    this.node.addEventListener('tb-hpc:runs', event => this.showSide('runs', event.detail));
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

  get side(): Side {
    return this._side;
  }

  get saved(): { side: Side; place: string; runsPlace: string } {
    const { tensorboard, runs } = this._frames;
    return { side: this._side, place: tensorboard.place, runsPlace: runs.place };
  }

  /** The view that TensorBoard's frame shows, or is loading. */
  get view(): IView {
    return this._view;
  }

  /** The address of the side that is shown. */
  get address(): string {
    return this._addressOf(this._side);
  }

  /** Switches to a side. A `hash` tells Runs what to show. */
  showSide(side: Side, hash = ''): void {
    this._side = side;
    if (hash) {
      this._frames[side].goToHash(hash);
    }
    this.changed.emit();
    this.update();
  }

  protected render(): JSX.Element {
    // A restored tab in the background must not wake its board. Each is briefly shown as it is added.
    if (this.isShown && this._isLaidOut) {
      this._frames[this._side].source ??= this.address;
    }
    return (
      <BoardView
        context={this._context}
        id={this.boardId}
        isShown={this.isShown}
        side={this._side}
        onSide={side => this.showSide(side)}
        view={this._view}
        isRangeEmpty={this._isRangeEmpty}
        onView={this._changeView}
      >
        {this._frames.tensorboard.render(this._side === 'tensorboard', this._followFrame)}
        {this._frames.runs.render(this._side === 'runs')}
      </BoardView>
    );
  }

  protected onBeforeDetach(message: Message): void {
    // Browsers reload a frame that leaves the document. Each page keeps its view in its address.
    this._frames.tensorboard.source &&= this._addressOf('tensorboard');
    this._frames.runs.source &&= this._addressOf('runs');
    super.onBeforeDetach(message);
  }

  /** Where a frame should be: at its page's own state, in our view and JupyterLab's theme. */
  private _addressOf(side: Side): string {
    const address = withTheme(this._frames[side].address, this._themes);
    return side === 'runs' ? address : withView(address, this._view);
  }

  private _changeView = (view: IView): void => {
    this._view = view;
    this._isRangeEmpty = false;
    this._frames.tensorboard.goTo(this._addressOf('tensorboard'));
    this.update();
  };

  /** Takes the view from the frame's address, since the browser's Back button changes that too. */
  private _followFrame = (): void => {
    const { location } = this._frames.tensorboard;
    if (location) {
      this._view = viewAt(location.href);
      this._isRangeEmpty &&= hasRange(this._view);
      this.changed.emit();
      this.update();
    }
  };

  /** Only TensorBoard's page can learn whether its range is empty, so it passes that on. */
  private _followStatus = (event: CustomEvent<IBoardStatus>): void => {
    if (this._side === 'tensorboard') {
      this._isRangeEmpty = event.detail.is_range_empty ?? this._isRangeEmpty;
      this.update();
    }
  };

  private _followBoard = (): void => {
    const board = this._context.boards.get(this.boardId);
    if (!board) {
      return;
    }
    this.title.label = board.title;
    this.title.caption = board.logdirs.join('\n');
    // A frame changes between its page and a status page when the board halts or starts.
    const haltedState = isHalted(board) ? board.state : null;
    if (this._haltedState !== undefined && haltedState !== this._haltedState) {
      Object.values(this._frames).forEach(frame => frame.location?.reload());
    }
    this._haltedState = haltedState;
  };

  private _frames: Record<Side, BoardFrame>;
  private _side: Side;
  private _view: IView;
  private _isLaidOut = false;
  private _isRangeEmpty = false;
  private _haltedState: string | null | undefined;
}
