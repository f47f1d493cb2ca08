import { TranslationBundle } from '@jupyterlab/translation';
import * as React from 'react';

import { LogdirSearch, messageOf } from '../api';
import { usePolled, useSteady } from '../hooks';
import { ActionButton, Notice } from '../parts';
import { filtered, matchesIn, tickOf, withoutTick, withTick } from './folders';
import { ISectionProps, ShortList } from './section';
import { FolderTree } from './tree';

const SEARCH_INTERVAL = 120000;
const WHILE_SEARCHING = 300;

export function FoundLogs(
  props: ISectionProps & { ticked: string[]; onTicked: (ticked: string[]) => void }
) {
  const { api, trans } = props.context;
  const { ticked, onTicked } = props;
  const [latest, searchAgain, failure] = usePolled(
    api.logdirs,
    answer => (answer.searching ? WHILE_SEARCHING : SEARCH_INTERVAL),
    props.isShown
  );
  // A row must not move away from under a pointer that is about to click it.
  const [search, holdSteady] = useSteady(latest);
  const [filter, setFilter] = React.useState('');
  const [refusal, setRefusal] = React.useState('');
  const all = search?.logdirs;
  const rows = React.useMemo(() => filtered(all ?? [], filter), [all, filter]);
  const isSearching = !failure && (!search || search.searching);

  function searchSkipped(path: string): void {
    setRefusal('');
    api.searchSkipped(path).then(searchAgain, (error: unknown) => setRefusal(messageOf(error)));
  }

  function tickMatches(): void {
    const unticked = matchesIn(rows).filter(path => tickOf(path, ticked) !== true);
    onTicked(unticked.reduce(withTick, ticked));
  }

  return (
    <section aria-busy={isSearching}>
      <header>
        <h2>{trans.__('Your logs')}</h2>
        <span className="tbhpc-quiet" role="status">
          {isSearching && trans.__('Searching…')}
        </span>
        {filter.trim() && rows.length > 0 && (
          <ActionButton onClick={tickMatches}>{trans.__('Tick all matches')}</ActionButton>
        )}
        <input
          type="search"
          className="jp-mod-styled tbhpc-filter"
          aria-label={trans.__('Filter your logs')}
          placeholder={trans.__('Filter')}
          value={filter}
          onChange={event => setFilter(event.target.value)}
        />
        <ActionButton onClick={searchAgain}>{trans.__('Search again')}</ActionButton>
      </header>
      {failure && <Notice kind="error">{trans.__('The search failed. %1', failure)}</Notice>}
      {search?.notes?.map(note => (
        <p key={note} className="tbhpc-quiet">
          {note}
        </p>
      ))}
      {!rows.length && !isSearching && !failure && (
        <p className="tbhpc-nothing">
          {all?.length
            ? trans.__('No path has all of these words.')
            : trans.__(
                'No TensorBoard logs were found. Type a path above; it need not exist yet, and may lie outside the file browser.'
              )}
        </p>
      )}
      <div onPointerMove={holdSteady}>
        <FolderTree
          rows={rows}
          trans={trans}
          ticked={ticked}
          onTick={(path, isTicked) =>
            onTicked(isTicked ? withTick(ticked, path) : withoutTick(ticked, path, all ?? []))
          }
          onOpen={path => props.open({ logdirs: [path] })}
        />
      </div>
      {search && <SkippedFolders search={search} onSearch={searchSkipped} trans={trans} />}
      {refusal && <Notice kind="error">{refusal}</Notice>}
    </section>
  );
}

function SkippedFolders(props: {
  search: LogdirSearch;
  onSearch: (path: string) => void;
  trans: TranslationBundle;
}) {
  const { search, trans } = props;
  const reasons = {
    'data set': trans.__('looks like a data set'),
    'too deep': trans.__('goes very deep'),
    'out of time': trans.__('took too long'),
    'no answer': trans.__('does not answer')
  };
  const rows = search.skipped.map(({ path, reason }) => (
    <li key={path} className="tbhpc-skipped">
      <span>{trans.__('Not searched to its end: %1 %2.', path, reasons[reason])}</span>
      {!search.searching && (
        <ActionButton label={trans.__('Search %1', path)} onClick={() => props.onSearch(path)}>
          {trans.__('Search it')}
        </ActionButton>
      )}
    </li>
  ));
  return <ShortList rows={rows} limit={3} trans={trans} />;
}
