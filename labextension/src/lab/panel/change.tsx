// Change runs is a dialog, so that an unfinished change stays in sight until it is over.

import { Dialog, ReactWidget, showDialog } from '@jupyterlab/apputils';
import { Widget } from '@lumino/widgets';
import * as React from 'react';

import { Board, BoardRequest } from '../api';
import { IContext } from '../context';
import { optionsOf } from '../request';
import { IChoice, IChosen, RunsForm } from './choice';
import { NO_GLOBS } from './ticks';

const CANCEL = 0;

/** The request for the board that the user wants in place of `board`, or null if they cancel. */
export async function askForOtherRuns(
  context: IContext,
  board: Board,
  start: IChoice = { ticked: board.logdirs, globs: NO_GLOBS, options: optionsOf(board) }
): Promise<BoardRequest | null> {
  const chosen = await RunsDialog.ask(context, board, start);
  if (!chosen?.existing || chosen.existing.id === board.id) {
    return chosen?.request ?? null;
  }
  switch (await askAboutExisting(context, board, chosen.existing)) {
    case 'take over':
      return chosen.request;
    case 'open':
      return { ...chosen.request, like: undefined };
    case 'back':
      return askForOtherRuns(context, board, chosen.choice);
  }
}

async function askAboutExisting({ trans }: IContext, board: Board, existing: Board) {
  const back = Dialog.cancelButton({ label: trans.__('Back') });
  const open = Dialog.okButton({ label: trans.__('Open it as it is') });
  const takeOver = Dialog.warnButton({
    label: board.name ? trans.__('Give it this name and view') : trans.__('Give it this view')
  });
  // The server never takes a name away from the board that is asked for.
  const hasOwnName = existing.name !== null && existing.name !== board.name;
  const { button } = await showDialog({
    title: trans.__('These runs already have a board'),
    body: hasOwnName
      ? trans.__('It is named “%1”, and keeps that name and its view.', existing.title)
      : trans.__('It is “%1”. Should it take the place of “%2”?', existing.title, board.title),
    buttons: hasOwnName ? [back, open] : [back, open, takeOver],
    defaultButton: 1
  });
  if (!button.accept) {
    return 'back';
  }
  return button.label === takeOver.label ? 'take over' : 'open';
}

/** JupyterLab's renderer restyles every button in the body, and moves its select away from React. */
class PlainRenderer extends Dialog.Renderer {
  createBody(body: Widget): Widget {
    body.addClass('jp-Dialog-body');
    return body;
  }
}

/** A dialog that lets its form have the keys it needs, and stays until the server accepts it. */
class RunsDialog extends Dialog<void> {
  static async ask(context: IContext, board: Board, start: IChoice): Promise<IChosen | undefined> {
    const { trans } = context;
    // Whoever comes from a failed board is most likely after its flags.
    const showsOptions = board.state === 'failed';
    let chosen: IChosen | undefined;
    const form = (
      <RunsForm
        context={context}
        board={board}
        start={start}
        showsOptions={showsOptions}
        onChosen={result => {
          chosen = result;
          dialog.reject();
        }}
      />
    );
    const dialog = new RunsDialog({
      title: trans.__('Change the runs or options of %1', board.title),
      body: ReactWidget.create(form),
      buttons: [Dialog.cancelButton(), Dialog.okButton({ label: trans.__('Apply') })],
      focusNodeSelector: showsOptions ? '.tbhpc-options input' : 'input',
      renderer: new PlainRenderer()
    });
    dialog.addClass('tbhpc-change');
    await dialog.launch();
    return chosen;
  }

  resolve(index?: number): void {
    if (index === CANCEL) {
      this.reject();
    } else {
      this.node.querySelector('form')?.requestSubmit();
    }
  }

  handleEvent(event: Event): void {
    if (!(event instanceof KeyboardEvent)) {
      super.handleEvent(event);
      return;
    }
    const target = event.target as HTMLElement;
    const first = this.node.querySelector('input');
    const last = this.node.querySelector<HTMLElement>('.jp-Dialog-button:last-child');
    if (event.key === 'Tab' && target === (event.shiftKey ? first : last)) {
      // We wrap the focus round, since the base class looked for controls before the form was drawn.
      event.preventDefault();
      (event.shiftKey ? last : first)?.focus();
    } else if (!this._isForForm(event.key, target)) {
      super.handleEvent(event);
    }
  }

  private _isForForm(key: string, target: HTMLElement): boolean {
    if (key === 'Escape') {
      const hasOffers = this.node.querySelector('.tbhpc-offers:not([hidden])') !== null;
      return hasOffers || target.matches('.tbhpc-filter:not(:placeholder-shown)');
    }
    return target.closest('.jp-Dialog-body') !== null;
  }
}
