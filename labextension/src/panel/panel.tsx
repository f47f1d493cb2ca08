import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { BoardRequest, messageOf, ServerMissingError } from '../api';
import { IContext } from '../context';
import { useBoards, usePolled, VisibilityAwareWidget } from '../hooks';
import { boardIcon } from '../icon';
import { Notice } from '../parts';
import { IBoardOptions, requestWith } from '../request';
import { BoardList } from './boards';
import { FoundLogs } from './found';
import { JobList } from './jobs';
import { OptionsForm } from './options';
import { PathField } from './path';
import { StockNotices } from './stock';

const PREWARM_INTERVAL = 60000;

/**
 * The panel for finding logs and opening boards. Owns the folder last suggested for the path field.
 *
 * Its lists are polled only while it is shown.
 */
export class PanelWidget extends VisibilityAwareWidget {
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

  protected onActivateRequest(): void {
    void this.renderPromise?.then(() => this.node.querySelector('input')?.select());
  }

  protected render(): JSX.Element {
    return <Panel context={this._context} suggestion={this._suggestion} isShown={this.isShown} />;
  }

  private _suggestion = { path: '.' };
}

function Panel(props: { context: IContext; suggestion: { path: string }; isShown: boolean }) {
  const { context, suggestion } = props;
  const { api, boards, trans } = context;
  const [path, setPath] = React.useState(suggestion.path);
  const [options, setOptions] = React.useState<IBoardOptions>({ flags: '', environment: '' });
  const [refusal, setRefusal] = React.useState('');
  const form = React.useRef<HTMLFormElement>(null);
  const isMissing = boards.error instanceof ServerMissingError;
  const isShown = props.isShown && !isMissing;
  useBoards(boards, props.isShown);
  usePolled(api.prewarm, () => PREWARM_INTERVAL, !isMissing);
  React.useEffect(() => setPath(suggestion.path), [suggestion]);

  async function tryOpen(request: BoardRequest): Promise<void> {
    setRefusal('');
    try {
      await context.open(requestWith(request, options, trans));
    } catch (error) {
      setRefusal(messageOf(error));
      form.current?.scrollIntoView({ block: 'nearest' });
    }
  }
  const open = (request: BoardRequest) => void tryOpen(request);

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
          <form
            ref={form}
            onSubmit={event => {
              event.preventDefault();
              open({ logdirs: [path] });
            }}
          >
            <PathField context={context} value={path} onChange={setPath}>
              <Button type="submit" className="jp-mod-styled jp-mod-accept">
                {trans.__('Open')}
              </Button>
            </PathField>
            {refusal && <Notice kind="error">{refusal}</Notice>}
            <OptionsForm context={context} value={options} onChange={setOptions} />
          </form>
          {Boolean(boards.error) && <Notice kind="error">{messageOf(boards.error)}</Notice>}
          <StockNotices context={context} isShown={isShown} open={open} />
          <BoardList context={context} />
          <JobList context={context} isShown={isShown} open={open} />
          <FoundLogs context={context} isShown={isShown} open={open} />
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
