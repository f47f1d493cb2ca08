import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Board, BoardRequest, messageOf, ServerMissingError } from '../api';
import { IContext } from '../context';
import { useBoards, usePolled, VisibilityAwareWidget } from '../hooks';
import { boardIcon } from '../icon';
import { ActionButton, Notice } from '../parts';
import { changedRuns, IBoardOptions, NO_OPTIONS, optionsOf, requestWith } from '../request';
import { BoardList } from './boards';
import { FoundLogs } from './found';
import { tickOf, withTick } from './folders';
import { JobList } from './jobs';
import { OptionsForm } from './options';
import { PathField } from './path';
import { Selection } from './selection';
import { StockNotices } from './stock';

const PREWARM_INTERVAL = 60000;

interface ISuggestion {
  path: string;
  board?: Board;
}

/**
 * The panel for finding logs and opening boards. Owns what it was last asked to start from.
 *
 * Its lists are polled only while it is shown.
 */
export class PanelWidget extends VisibilityAwareWidget {
  /** As its form shows them. */
  options = NO_OPTIONS;

  constructor(private _context: IContext) {
    super();
    this.addClass('tbhpc-panel');
    this.title.label = this.title.caption = 'TensorBoard';
    this.title.icon = boardIcon;
  }

  /** Fill the path field with a folder of the file browser. */
  suggest(folder: string): void {
    this._suggestion = { path: folder || '.' };
    this.update();
  }

  /** Tick a board's directories and fill in its options, to make a board like it. */
  changeRuns(board: Board): void {
    this._suggestion = { path: '', board };
    this.update();
  }

  protected onActivateRequest(): void {
    void this.renderPromise?.then(() => this.node.querySelector('input')?.select());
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
  const [changing, setChanging] = React.useState<Board>();
  const [refusal, setRefusal] = React.useState('');
  const form = React.useRef<HTMLFormElement>(null);
  const isMissing = boards.error instanceof ServerMissingError;
  const isShown = props.isShown && !isMissing;
  useBoards(boards, props.isShown);
  usePolled(api.prewarm, () => PREWARM_INTERVAL, !isMissing);
  React.useEffect(() => {
    setPath(suggestion.path);
    if (suggestion.board ?? changing) {
      startFrom(suggestion.board);
    }
  }, [suggestion]);
  React.useEffect(() => void props.onOptions(options), [options]);

  function startFrom(board?: Board): void {
    setChanging(board);
    setTicked(board?.logdirs ?? []);
    setOptions(board ? optionsOf(board) : NO_OPTIONS);
  }

  async function tryOpen(request: BoardRequest): Promise<void> {
    setRefusal('');
    try {
      await context.open(requestWith(request, options, trans));
      if (changing) {
        startFrom();
      }
    } catch (error) {
      setRefusal(messageOf(error));
      form.current?.scrollIntoView({ block: 'nearest' });
    }
  }
  const open = (request: BoardRequest) => void tryOpen(request);
  const openRuns = ({ logdirs }: BoardRequest) =>
    open(changing ? changedRuns(changing, logdirs) : { logdirs });

  function submit(event: React.FormEvent): void {
    event.preventDefault();
    if (!changing) {
      open({ logdirs: [path] });
    } else if (path.trim()) {
      setTicked(tickOf(path, ticked) === true ? ticked : withTick(ticked, path));
      setPath('');
    }
  }

  return (
    <div className="tbhpc-page">
      <h1>
        <boardIcon.react tag="span" width="28px" height="28px" />
        TensorBoard
      </h1>
      <p className="tbhpc-quiet">{trans.__('Private to you, with no port and no tunnel.')}</p>
      {isMissing ? (
        <ServerMissing context={context} />
      ) : (
        <>
          {changing && (
            <Notice kind="warning">
              <p>
                {trans.__(
                  'Choose the runs for %1. You get a new board with its name and view, and its old link goes on working.',
                  changing.title
                )}
              </p>
              <ActionButton onClick={() => startFrom()}>{trans.__('Cancel')}</ActionButton>
            </Notice>
          )}
          <form ref={form} onSubmit={submit}>
            <PathField context={context} value={path} onChange={setPath}>
              <Button type="submit" className="jp-mod-styled jp-mod-accept">
                {changing ? trans.__('Add') : trans.__('Open')}
              </Button>
            </PathField>
            {refusal && <Notice kind="error">{refusal}</Notice>}
            <OptionsForm context={context} value={options} onChange={setOptions} />
          </form>
          {Boolean(boards.error) && <Notice kind="error">{messageOf(boards.error)}</Notice>}
          {!changing && (
            <>
              <StockNotices context={context} isShown={isShown} open={open} />
              <BoardList context={context} />
              <JobList context={context} isShown={isShown} open={open} />
            </>
          )}
          <FoundLogs
            context={context}
            isShown={isShown}
            open={openRuns}
            ticked={ticked}
            onTicked={setTicked}
          />
          {ticked.length > 0 && (
            <Selection
              trans={trans}
              ticked={ticked}
              onTicked={setTicked}
              onOpen={() => openRuns({ logdirs: ticked })}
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
