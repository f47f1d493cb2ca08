import { Dialog, ReactWidget, showDialog } from '@jupyterlab/apputils';
import { PageConfig } from '@jupyterlab/coreutils';
import { TranslationBundle } from '@jupyterlab/translation';
import * as React from 'react';

import { Board, isKeeping } from './api';
import { keepLine } from './script';

class KeepForm extends ReactWidget implements Dialog.IBodyWidget<string> {
  constructor(
    private _board: Board,
    private _proposed: string | null,
    private _trans: TranslationBundle
  ) {
    super();
    this.addClass('tbhpc-keep');
  }

  getValue(): string {
    return this.node.querySelector('input')?.value ?? '';
  }

  protected render(): JSX.Element {
    const trans = this._trans;
    const program = PageConfig.getOption('tbHpcProgram');
    const jobVariable = PageConfig.getOption('tbHpcJobVariable');
    return (
      <>
        <label>
          {trans.__('Copy the logs, as they grow, into a new folder in:')}
          <input className="jp-mod-styled" defaultValue={this._proposed ?? ''} autoFocus />
        </label>
        <p>
          {trans.__(
            'This needs Jupyter. Copying pauses when Jupyter stops, and goes on when it starts again. If the job ends in between, the copy lacks its last points.'
          )}
        </p>
        <p>
          {trans.__(
            "To keep logs without Jupyter, start the training like this in the job's script:"
          )}
        </p>
        <pre>{keepLine(this._board, program, this._proposed ?? 'DEST', jobVariable)}</pre>
      </>
    );
  }
}

/** The directory to keep a board's logs in, or null if the user cancels. */
export async function askWhereToKeep(
  board: Board,
  proposed: string | null,
  trans: TranslationBundle
) {
  const { value } = await showDialog({
    title: trans.__('Keep the logs after the job ends'),
    body: new KeepForm(board, proposed, trans),
    focusNodeSelector: 'input',
    buttons: [Dialog.cancelButton(), Dialog.okButton({ label: trans.__('Keep logs') })]
  });
  return value;
}

/** Whether to go on with an action that stops a board. It asks only if that ends a copy. */
export async function mayStop(board: Board | undefined, action: string, trans: TranslationBundle) {
  if (!board || !isKeeping(board)) {
    return true;
  }
  const { button } = await showDialog({
    title: trans.__('Stop keeping the logs?'),
    body: trans.__(
      'This board keeps the logs of job %1. What the job logs from now on will be lost with its scratch. What was copied stays in %2.',
      board.job,
      board.mirror
    ),
    buttons: [Dialog.cancelButton(), Dialog.warnButton({ label: action })],
    defaultButton: 0
  });
  return button.accept;
}
