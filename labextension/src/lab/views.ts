import { ILayoutRestorer, JupyterFrontEnd } from '@jupyterlab/application';
import { IThemeManager, MainAreaWidget, Notification, WidgetTracker } from '@jupyterlab/apputils';
import { Widget } from '@lumino/widgets';

import { RUN_KEY, RUNS, Side } from '../shared/sides';
import { IView, WHOLE_BOARD } from '../shared/view';
import { BoardRequest } from './api';
import { CommandIDs, IContext } from './context';
import { PanelWidget } from './panel/panel';
import { NO_OPTIONS, requestWith } from './request';
import { BoardTab, ISavedTab, withTheme } from './tab';

const RESTORE_TAB = 'tb-hpc:restore-tab';

/** Where a tab leaves its places for the page that follows a reload. */
const reloadKey = (id: number): string => `tb-hpc:tab:${id}`;

/** Where the browser remembers that a board's tab last showed Runs. */
const sideKey = (id: number): string => `tb-hpc:side:${id}`;

/** The name of the terminal in a widget, if it is one. */
function sessionName(widget: Widget): string | undefined {
  return (widget as { content?: { session?: { name?: string } } }).content?.session?.name;
}

/**
 * Owns the widgets on screen: at most one panel, and at most one tab for each board.
 *
 * Notebook 7 has no main area, so there the panel goes in the sidebar and boards in browser tabs.
 */
export class ViewManager {
  constructor(
    private _app: JupyterFrontEnd,
    private _context: IContext,
    private _themes: IThemeManager | null,
    private _hasTabs: boolean
  ) {}

  /** Has the panel and the tabs come back when JupyterLab is loaded again. */
  restoreWith(restorer: ILayoutRestorer): void {
    // JupyterLab saves its workspace a moment late, so a reload could lose a view's last change.
    window.addEventListener('pagehide', () =>
      this._tabs.forEach(({ content }) =>
        sessionStorage.setItem(reloadKey(content.boardId), JSON.stringify(content.saved))
      )
    );
    this._app.commands.addCommand(RESTORE_TAB, {
      execute: async inWorkspace => {
        const id = Number(inWorkspace.id);
        const beforeReload = JSON.parse(sessionStorage.getItem(reloadKey(id)) ?? '{}') as object;
        sessionStorage.removeItem(reloadKey(id));
        const tab =
          this._tabOf(id) ?? (await this._addTab(id, { ...inWorkspace, ...beforeReload }));
        this._app.shell.activateById(tab.id);
      }
    });
    void restorer.restore(this._tabs, {
      command: RESTORE_TAB,
      args: tab => ({ id: tab.content.boardId, ...tab.content.saved }),
      name: tab => String(tab.content.boardId)
    });
    void restorer.restore(this._panels, { command: CommandIDs.panel, name: () => 'panel' });
  }

  async showPanel(folder: string): Promise<MainAreaWidget<PanelWidget>> {
    let widget = this._panels.find(() => true);
    if (!widget) {
      widget = new MainAreaWidget({ content: new PanelWidget(this._context) });
      widget.id = 'tbhpc-panel';
      widget.toolbar.hide();
      this._app.shell.add(widget, this._hasTabs ? 'main' : 'left');
      await this._panels.add(widget);
    }
    widget.content.suggest(folder);
    if (this._hasTabs || !widget.isVisible) {
      this._app.shell.activateById(widget.id);
    }
    return widget;
  }

  /** Opens a board and shows it. The tab of the board that it replaces is closed. */
  async open(request: BoardRequest, side?: Side): Promise<void> {
    // Pop-up blockers allow a new window only right after the click.
    const browserTab = this._hasTabs ? null : window.open('', '_blank');
    try {
      const board = await this._context.api.open(request);
      void this._context.boards.refresh();
      if (browserTab) {
        browserTab.location.href = this._themedUrl(board.id, side);
      } else {
        await this.showBoard(board.id, side ?? this._tabOf(request.like ?? 0)?.content.side);
      }
      if (request.like && request.like !== board.id) {
        this.closeBoard(request.like);
      }
    } catch (error) {
      browserTab?.close();
      throw error;
    }
  }

  /** Opens a board with the options that the panel shows, if the panel is open. */
  async openWithOptions(logdirs: string[]): Promise<void> {
    const options = this._panels.find(() => true)?.content.options ?? NO_OPTIONS;
    await this.open(requestWith({ logdirs }, options, this._context.trans));
  }

  /** Shows the board's tab, on this `side` or else on its last one. Runs can point out a `run`. */
  async showBoard(id: number, side?: Side, run?: string): Promise<void> {
    const hash = run === undefined ? '' : `#${RUN_KEY}=${encodeURIComponent(run)}`;
    if (!this._hasTabs) {
      window.open(this._themedUrl(id, side) + hash, '_blank', 'noopener');
      return;
    }
    const lastSide = localStorage.getItem(sideKey(id));
    const tab = this._tabOf(id) ?? (await this._addTab(id, { side: side ?? lastSide }));
    tab.content.showSide(side ?? tab.content.side, hash);
    this._app.shell.activateById(tab.id);
  }

  /** Shows a board that `jupyter tb-hpc` asks for, if this window has the terminal that it ran in. */
  offer(id: number, terminal: string): void {
    const sessions = Array.from(this._app.shell.widgets('main'), sessionName);
    const isForThisWindow = terminal ? sessions.includes(terminal) : !document.hidden;
    if (!isForThisWindow) {
      return;
    }
    if (this._hasTabs) {
      void this.showBoard(id);
      return;
    }
    // Pop-up blockers allow a new window only right after a click.
    const { trans } = this._context;
    Notification.info(trans.__('Your board is ready.'), {
      autoClose: 15000,
      actions: [{ label: trans.__('Open'), callback: () => this.showInBrowser(id) }]
    });
  }

  showInBrowser(id: number): void {
    window.open(this._themedUrl(id), '_blank', 'noopener');
  }

  /** The view in the board's tab, or the whole board if it has no tab. */
  viewOf(id: number): IView {
    return this._tabOf(id)?.content.view ?? WHOLE_BOARD;
  }

  /** The address of what the board's tab shows. A bare one opens the view that was saved last. */
  linkOf(id: number): string {
    const address = this._tabOf(id)?.content.address ?? this._context.api.boardUrl(id);
    const url = new URL(address, window.location.href);
    url.searchParams.delete('darkMode');
    return url.href;
  }

  closeBoard(id: number): void {
    this._tabOf(id)?.close();
  }

  private async _addTab(id: number, saved: ISavedTab): Promise<MainAreaWidget<BoardTab>> {
    const content = new BoardTab(id, this._context, this._themes, this._app.restored, saved);
    const tab = new MainAreaWidget({ content });
    tab.id = `tbhpc-board-${id}`;
    tab.toolbar.hide();
    content.changed.connect(() => {
      void this._tabs.save(tab);
      if (content.side === 'runs') {
        localStorage.setItem(sideKey(id), content.side);
      } else {
        localStorage.removeItem(sideKey(id));
      }
    });
    this._app.shell.add(tab, 'main');
    await this._tabs.add(tab);
    return tab;
  }

  private _tabOf(id: number): MainAreaWidget<BoardTab> | undefined {
    return this._tabs.find(tab => tab.content.boardId === id);
  }

  private _themedUrl(id: number, side?: Side): string {
    // A side is asked for only where there are no tabs, so the link is the bare one.
    return withTheme(this.linkOf(id) + (side === 'runs' ? RUNS : ''), this._themes);
  }

  private _tabs = new WidgetTracker<MainAreaWidget<BoardTab>>({ namespace: 'tb-hpc-board' });
  private _panels = new WidgetTracker<MainAreaWidget<PanelWidget>>({ namespace: 'tb-hpc-panel' });
}
