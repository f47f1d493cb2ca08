import { TranslationBundle } from '@jupyterlab/translation';
import * as React from 'react';

import { Side } from '../../shared/sides';
import { Logdir, LogdirSearch } from '../api';
import { IContext } from '../context';
import { usePolled, useSteady } from '../hooks';
import { ActionButton, Notice } from '../parts';
import { filtered, matchesIn } from './folders';
import { ShortList } from './section';
import { GlobMatches, tickedFolders, tickOf, withoutTick, withTicks } from './ticks';
import { FolderTree } from './tree';

const SEARCH_INTERVAL = 120000;
const INTERVAL_WHILE_SEARCHING = 300;

/** The search for logs, and its tree. The children go into its header. */
export function FoundLogs(
  props: React.PropsWithChildren<{
    context: IContext;
    isShown: boolean;
    filter: string;
    ticked: string[];
    globs: GlobMatches;
    onTicked: (ticked: string[]) => void;
    onOpen?: (path: string, side: Side) => void;
    onRefusal: (error: unknown) => void;
  }>
) {
  const { api, trans } = props.context;
  const { filter, ticked, globs, onTicked } = props;
  const [latest, searchAgain, failure] = usePolled(
    api.logdirs,
    answer => (answer.searching ? INTERVAL_WHILE_SEARCHING : SEARCH_INTERVAL),
    props.isShown
  );
  // A row must not move away from under a pointer that is about to click it.
  const [search, holdSteady] = useSteady(latest);
  const allRows = React.useMemo(() => search?.logdirs ?? [], [search]);
  const rows = React.useMemo(() => filtered(allRows, filter), [allRows, filter]);
  const folders = React.useMemo(
    () => tickedFolders(ticked, globs, allRows),
    [ticked, globs, allRows]
  );
  const isSearching = !failure && (!search || search.searching);

  function searchSkipped(path: string): void {
    api.searchSkipped(path).then(searchAgain, props.onRefusal);
  }

  function tickMatches(): void {
    const unticked = matchesIn(rows).filter(path => tickOf(path, folders) !== true);
    onTicked(withTicks(ticked, unticked));
  }

  function tick(row: Logdir, isTicked: boolean): void {
    onTicked(isTicked ? withTicks(ticked, [row.path]) : withoutTick(ticked, row, globs, allRows));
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
        {props.children}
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
          {allRows.length
            ? trans.__('No folder has all of these words.')
            : trans.__(
                'No TensorBoard logs were found. Type a path above; it need not exist yet, and may lie outside the file browser.'
              )}
        </p>
      )}
      <div onPointerMove={holdSteady}>
        <FolderTree
          rows={rows}
          trans={trans}
          tickedFolders={folders}
          onTick={tick}
          onOpen={props.onOpen}
        />
      </div>
      {search && <SkippedFolders search={search} onSearch={searchSkipped} trans={trans} />}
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
