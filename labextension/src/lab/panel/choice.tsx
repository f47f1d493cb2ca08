import * as React from 'react';

import { Board, BoardRequest } from '../api';
import { IContext } from '../context';
import { Notice } from '../parts';
import { changedRuns, IBoardOptions, requestWith } from '../request';
import { FilterField } from './filter';
import { FoundLogs } from './found';
import { OptionsForm } from './options';
import { PathField } from './path';
import { useRefusal } from './refusal';
import { Chips } from './selection';
import { brokenUpGlobs, GlobMatches, withTicks } from './ticks';

const WILDCARD = /[*?[]/;

/** What the form holds. */
export interface IChoice {
  ticked: string[];
  globs: GlobMatches;
  options: IBoardOptions;
}

/** A choice that the server has checked. */
export interface IChosen {
  choice: IChoice;
  request: BoardRequest;
  /** The board that the request leads to, if there is one already. */
  existing: Board | null;
}

/** The body of Change runs. It changes no board; submitting it ends in `onChosen` or a refusal. */
export function RunsForm(props: {
  context: IContext;
  board: Board;
  start: IChoice;
  showsOptions: boolean;
  onChosen: (chosen: IChosen) => void;
}) {
  const { context, board, start } = props;
  const { api, trans } = context;
  const [path, setPath] = React.useState('');
  const [filter, setFilter] = React.useState('');
  const [ticked, setTicked] = React.useState(start.ticked);
  const [globs, setGlobs] = React.useState(start.globs);
  const [options, setOptions] = React.useState(start.options);
  const refusal = useRefusal();
  const askedGlobs = React.useRef(new Set(start.globs.keys()));

  React.useEffect(() => {
    // A job's paths are on its node, where neither the server nor the tree can look.
    const tickedGlobs = board.job ? [] : ticked.filter(tick => WILDCARD.test(tick));
    for (const glob of tickedGlobs.filter(tick => !askedGlobs.current.has(tick))) {
      askedGlobs.current.add(glob);
      api.matches(glob).then(({ matches }) => {
        // A folder such as `[x]` only looks like a glob, and matches itself.
        if (!matches.includes(glob)) {
          setGlobs(known => new Map(known).set(glob, matches));
        }
      }, refusal.show);
    }
  }, [ticked]);

  /** What is in the path field, spelled as the tree and the board spell it. */
  async function typedPaths(): Promise<string[]> {
    return path.trim() ? (await api.preview(changedRuns(board, [path]))).logdirs : [];
  }

  async function addPath(): Promise<void> {
    const typed = await typedPaths();
    setTicked(current => withTicks(current, typed));
    setPath(current => (current === path ? '' : current));
  }

  async function finish(): Promise<void> {
    const logdirs = withTicks(ticked, await typedPaths());
    if (!logdirs.length) {
      throw new Error(trans.__('No runs are chosen. Tick a folder, or type its path.'));
    }
    const request = requestWith(changedRuns(board, logdirs), options, trans);
    const existing = (await api.preview(request)).board;
    props.onChosen({ choice: { ticked: logdirs, globs, options }, request, existing });
  }

  function submit(event: React.FormEvent): void {
    event.preventDefault();
    finish().catch(refusal.show);
  }

  function add(): void {
    addPath().catch(refusal.show);
  }

  return (
    <div className="tbhpc-page" {...refusal.clearing}>
      <form onSubmit={submit}>
        <PathField context={context} value={path} onChange={setPath} onAdd={add} />
        <OptionsForm
          context={context}
          value={options}
          onChange={setOptions}
          startsOpen={props.showsOptions}
        />
        {/* With this, Enter in a field submits the form. */}
        <button type="submit" hidden />
      </form>
      {refusal.notice}
      <div className="tbhpc-choices">
        {!board.job && (
          <FoundLogs
            context={context}
            isShown
            filter={filter}
            ticked={ticked}
            globs={globs}
            onTicked={setTicked}
            onRefusal={refusal.show}
          >
            <FilterField label={trans.__('Filter your logs')} value={filter} onChange={setFilter} />
          </FoundLogs>
        )}
      </div>
      {brokenUpGlobs(ticked, globs).map(glob => (
        <Notice key={glob} kind="warning">
          {trans.__('%1 is now a fixed list, so runs that appear later are left out.', glob)}
        </Notice>
      ))}
      <div className="tbhpc-compare">
        <Chips trans={trans} ticked={ticked} onTicked={setTicked} />
      </div>
    </div>
  );
}
