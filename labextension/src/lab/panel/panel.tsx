import * as React from 'react';

import { Side } from '../../shared/sides';
import { messageOf } from '../../shared/wording';
import { BoardRequest, ServerMissingError } from '../api';
import { IContext } from '../context';
import { useBoards, usePolled, VisibilityAwareWidget } from '../hooks';
import { boardIcon } from '../icon';
import { Notice } from '../parts';
import { IBoardOptions, NO_OPTIONS, requestWith } from '../request';
import { BoardList } from './boards';
import { FilterField } from './filter';
import { FoundLogs } from './found';
import { JobList } from './jobs';
import { OptionsForm } from './options';
import { PathField } from './path';
import { useRefusal } from './refusal';
import { Selection } from './selection';
import { StockNotices } from './stock';
import { NO_GLOBS } from './ticks';

const PREWARM_INTERVAL = 60000;

/** The path is wrapped in an object, so that React notices if the same one is suggested again. */
interface ISuggestion {
  path: string;
}

/**
 * The panel for finding logs and opening boards. Owns what it was last asked to start from.
 *
 * Its lists are polled only while it is shown.
 */
export class PanelWidget extends VisibilityAwareWidget {
  /** The options that the panel's form shows. */
  options = NO_OPTIONS;

  constructor(private _context: IContext) {
    super();
    this.addClass('tbhpc-panel');
    this.title.label = 'TensorBoard';
    this.title.caption = 'TensorBoard';
    this.title.icon = boardIcon;
  }

  /** Fills the path field with a folder of the file browser. */
  suggest(folder: string): void {
    this._suggestion = { path: folder || '.' };
    this.update();
  }

  /** Gives the path field the focus, unless the user has put that somewhere else. */
  protected onActivateRequest(): void {
    let hasUserActed = false;
    for (const type of ['pointerdown', 'keydown']) {
      addEventListener(type, () => (hasUserActed = true), { capture: true, once: true });
    }
    // This waits until the browser is idle, which on a busy page is long.
    void this.renderPromise?.then(() => {
      const focused = document.activeElement;
      // Jupyter too moves the focus out of the panel, after a reload or when its palette closes.
      const wasMovedByJupyter = !this.node.contains(focused) && !hasUserActed;
      if (focused === this.node || wasMovedByJupyter) {
        this.node.querySelector('input')?.select();
      }
    });
  }

  protected render(): JSX.Element {
    return (
      <Panel
        context={this._context}
        suggestion={this._suggestion}
        isShown={this.isShown}
        onOptions={options => (this.options = options)}
      />
    );
  }

  private _suggestion: ISuggestion = { path: '.' };
}

function Panel(props: {
  context: IContext;
  suggestion: ISuggestion;
  isShown: boolean;
  onOptions: (options: IBoardOptions) => void;
}) {
  const { context, suggestion } = props;
  const { api, boards, trans } = context;
  const [path, setPath] = React.useState(suggestion.path);
  const [options, setOptions] = React.useState(NO_OPTIONS);
  const [ticked, setTicked] = React.useState<string[]>([]);
  const [filter, setFilter] = React.useState('');
  const refusal = useRefusal();
  const isMissing = boards.error instanceof ServerMissingError;
  const isShown = props.isShown && !isMissing;
  useBoards(boards, props.isShown);
  usePolled(api.prewarm, () => PREWARM_INTERVAL, !isMissing);
  React.useEffect(() => setPath(suggestion.path), [suggestion]);
  React.useEffect(() => void props.onOptions(options), [options]);

  async function tryOpen(request: BoardRequest, side?: Side): Promise<void> {
    await context.open(requestWith(request, options, trans), side);
  }
  const open = (request: BoardRequest, side?: Side) =>
    void tryOpen(request, side).catch(refusal.show);

  function submit(event: React.FormEvent): void {
    event.preventDefault();
    open({ logdirs: [path] });
  }

  return (
    <div className="tbhpc-page" {...refusal.clearing}>
      <h1>
        <boardIcon.react tag="span" width="28px" height="28px" />
        TensorBoard
      </h1>
      <p className="tbhpc-quiet">{trans.__('Private to you, with no port and no tunnel.')}</p>
      {isMissing ? (
        <ServerMissing context={context} />
      ) : (
        <>
          <form onSubmit={submit}>
            <PathField context={context} value={path} onChange={setPath} />
            {refusal.notice}
            <OptionsForm context={context} value={options} onChange={setOptions} />
          </form>
          {Boolean(boards.error) && <Notice kind="error">{messageOf(boards.error)}</Notice>}
          <StockNotices context={context} isShown={isShown} open={open} onRefusal={refusal.show} />
          <FilterField
            label={trans.__('Filter your logs and boards')}
            value={filter}
            onChange={setFilter}
          />
          <BoardList context={context} filter={filter} />
          <div hidden={filter.trim() !== ''}>
            <JobList context={context} isShown={isShown} open={open} onRefusal={refusal.show} />
          </div>
          <FoundLogs
            context={context}
            isShown={isShown}
            filter={filter}
            ticked={ticked}
            globs={NO_GLOBS}
            onTicked={setTicked}
            onOpen={(folder, side) => open({ logdirs: [folder] }, side)}
            onRefusal={refusal.show}
          />
          {ticked.length > 0 && (
            <Selection
              trans={trans}
              ticked={ticked}
              onTicked={setTicked}
              onOpen={side => open({ logdirs: ticked }, side)}
            />
          )}
        </>
      )}
    </div>
  );
}

function ServerMissing({ context: { trans } }: { context: IContext }) {
  return (
    <Notice kind="error">
      <p>
        {trans.__(
          'The server half of jupyter-tb-hpc is not running. Install the package in the environment that runs Jupyter, enable it, and restart Jupyter:'
        )}
      </p>
      <pre>{'jupyter server extension enable jupyter_tb_hpc\njupyter tb-hpc doctor'}</pre>
    </Notice>
  );
}
