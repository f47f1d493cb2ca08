import { Time } from '@jupyterlab/coreutils';
import { TranslationBundle } from '@jupyterlab/translation';
import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Board, Logdir } from './api';
import { IContext } from './context';
import { useFocusHandover } from './focus';
import { copyText, countCaption, countText, stateText } from './text';

export function StateBadge({ board, trans }: { board: Board; trans: TranslationBundle }) {
  const usualLook = board.progress ? 'starting' : board.state;
  const look = board.unresponsive ? 'failed' : usualLook;
  return (
    <span className="tbhpc-state" data-state={look} title={board.unresponsive ?? undefined}>
      {stateText(board, trans)}
    </span>
  );
}

/** Says how the copy of a job's logs stands, if the board has one. */
export function CopyBadge({ board, trans }: { board: Board; trans: TranslationBundle }) {
  const [text, look] = copyText(board, trans) ?? [];
  const details = [board.job_ending, board.mirror].filter(Boolean).join('\n');
  return text ? (
    <span className="tbhpc-state" data-state={look} title={details || undefined}>
      {text}
    </span>
  ) : null;
}

/** The first click may move another row under the pointer, so the second of a pair does nothing. */
export const onSingleClick = (act: () => void) => () => {
  // JupyterLab's Running sidebar does not pass its event on.
  const { event } = window;
  if (!(event instanceof MouseEvent && event.detail > 1)) {
    act();
  }
};

/** A small button with words. It ignores a double click, and hands on the focus if it goes. */
export function ActionButton(
  props: React.PropsWithChildren<{ onClick: () => void; label?: string; title?: string }>
) {
  const onFocus = useFocusHandover();
  return (
    <Button
      minimal
      type="button"
      className="tbhpc-action"
      aria-label={props.label}
      title={props.title}
      onFocus={onFocus}
      onClick={onSingleClick(props.onClick)}
    >
      {props.children}
    </Button>
  );
}

/** Leads to the Runs page of what has this name. */
export function RunsButton(props: { name: string; trans: TranslationBundle; onClick: () => void }) {
  const { trans } = props;
  return (
    <ActionButton
      label={`${trans.__('Runs')}: ${props.name}`}
      title={trans.__('See which setting or run is the best')}
      onClick={props.onClick}
    >
      {trans.__('Runs')}
    </ActionButton>
  );
}

/** A button for a command that acts on one board, absent where the command does not apply. */
export function BoardButton(props: { context: IContext; command: string; board: Board }) {
  const { commands } = props.context;
  const args = { id: props.board.id };
  if (!commands.isEnabled(props.command, args)) {
    return null;
  }
  const label = commands.label(props.command, args);
  return (
    <ActionButton
      label={`${label}: ${props.board.title}`}
      title={commands.caption(props.command, args)}
      onClick={() => void commands.execute(props.command, args)}
    >
      {label}
    </ActionButton>
  );
}

/** The wide button of a row: a name, with a path under it whose start is cut if need be. */
export function RowButton(props: { name: string; path?: string; onClick: () => void }) {
  return (
    <button
      type="button"
      className="tbhpc-main"
      title={props.path}
      onClick={onSingleClick(props.onClick)}
    >
      <span className="tbhpc-name">{props.name}</span>
      {props.path && (
        <span className="tbhpc-path">
          <bdi>{props.path}</bdi>
        </span>
      )}
    </button>
  );
}

/** Says whether a folder is live, how much it holds, and when it was last written. */
export function LogdirFacts({ logdir, trans }: { logdir: Logdir; trans: TranslationBundle }) {
  const written = new Date(logdir.modified * 1000);
  return (
    <span className="tbhpc-facts">
      {logdir.live && (
        <span className="tbhpc-state" data-state="running">
          {trans.__('Live')}
        </span>
      )}
      <span className="tbhpc-runs" title={countCaption(logdir, trans)}>
        {countText(logdir, trans)}
      </span>
      <time dateTime={written.toISOString()} title={written.toLocaleString()}>
        {Time.formatHuman(written)}
      </time>
    </span>
  );
}

export function Notice(props: React.PropsWithChildren<{ kind: 'error' | 'warning' }>) {
  const role = props.kind === 'error' ? 'alert' : 'status';
  return (
    <div className="tbhpc-notice" data-kind={props.kind} role={role}>
      {props.children}
    </div>
  );
}
