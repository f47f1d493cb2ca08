import { Button, caretDownIcon, caretRightIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Logdir } from '../api';
import { usePolled } from '../hooks';
import { LogdirFacts, RowButton } from '../parts';
import { nameOf } from '../text';
import { ActionButton, ISectionProps, ShortList } from './section';

const SEARCH_INTERVAL = 120000;

export function FoundLogs(props: ISectionProps) {
  const { api, trans } = props.context;
  const [search, searchAgain] = usePolled(
    api.logdirs,
    answer => (answer.searching ? 200 : SEARCH_INTERVAL),
    props.isShown
  );
  const [ticked, setTicked] = React.useState<string[]>([]);
  const isSearching = !search || search.searching;

  // A repeated search starts from nothing; rows must not vanish while it catches up.
  const previous = React.useRef<Logdir[]>([]);
  if (search && (!search.searching || search.logdirs.length >= previous.current.length)) {
    previous.current = search.logdirs;
  }
  const logdirs = previous.current;

  const tick = (path: string) =>
    setTicked(ticked.includes(path) ? ticked.filter(p => p !== path) : [...ticked, path]);

  return (
    <section aria-busy={isSearching}>
      <header>
        <h2>{trans.__('Your logs')}</h2>
        <span className="tbhpc-quiet" role="status">
          {isSearching && trans.__('Searching…')}
          {!isSearching && !search.complete && trans.__('Cut short: type a path for the rest.')}
        </span>
        <ActionButton onClick={searchAgain}>{trans.__('Search again')}</ActionButton>
      </header>
      {search?.notes?.map(note => (
        <p key={note} className="tbhpc-quiet">
          {note}
        </p>
      ))}
      {!logdirs.length && !isSearching && (
        <p className="tbhpc-nothing">
          {trans.__(
            'No TensorBoard logs were found. Type a path above; it need not exist yet, and may lie outside the file browser.'
          )}
        </p>
      )}
      <ShortList
        limit={12}
        trans={trans}
        rows={logdirs.map(logdir => (
          <LogdirRow key={logdir.path} {...props} logdir={logdir} ticked={ticked} tick={tick} />
        ))}
      />
      {ticked.length > 0 && (
        <div className="tbhpc-compare">
          <Button
            className="jp-mod-styled jp-mod-accept"
            onClick={() => props.open({ logdirs: ticked })}
          >
            {trans._n('Open %1 selected', 'Compare %1 selected', ticked.length)}
          </Button>
          <ActionButton onClick={() => setTicked([])}>{trans.__('Clear')}</ActionButton>
        </div>
      )}
    </section>
  );
}

function LogdirRow(
  props: ISectionProps & {
    logdir: Logdir;
    within?: string;
    ticked: string[];
    tick: (path: string) => void;
  }
) {
  const { trans } = props.context;
  const { logdir, within } = props;
  const [isExpanded, setIsExpanded] = React.useState(false);
  const name = within ? logdir.path.slice(within.length + 1) : nameOf(logdir.path);
  const members = logdir.members ?? [];
  const Caret = (isExpanded ? caretDownIcon : caretRightIcon).react;
  return (
    <li>
      <div className="tbhpc-row">
        <input
          type="checkbox"
          aria-label={trans.__('Select %1', name)}
          checked={props.ticked.includes(logdir.path)}
          onChange={() => props.tick(logdir.path)}
        />
        <RowButton
          name={name}
          path={within ? undefined : logdir.path}
          onClick={() => props.open({ logdirs: [logdir.path] })}
        />
        <LogdirFacts logdir={logdir} trans={trans} />
        <button
          type="button"
          className="tbhpc-expand"
          disabled={members.length < 2}
          aria-expanded={isExpanded}
          aria-label={trans.__('Runs of %1', name)}
          onClick={() => setIsExpanded(!isExpanded)}
        >
          <Caret tag="span" />
        </button>
      </div>
      {isExpanded && (
        <ShortList
          limit={15}
          trans={trans}
          rows={members.map(member => (
            <LogdirRow key={member.path} {...props} logdir={member} within={logdir.path} />
          ))}
        />
      )}
    </li>
  );
}
