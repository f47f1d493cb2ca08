import { TranslationBundle } from '@jupyterlab/translation';
import { caretDownIcon, caretRightIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Side } from '../../shared/sides';
import { Logdir } from '../api';
import { ActionButton, LogdirFacts, RowButton, RunsButton } from '../parts';
import { hasOwnLogs, IFilteredRow, startsExpanded } from './folders';
import { tickOf } from './ticks';

const FIRST_ROWS = 15;
const MORE_ROWS = 200;

interface ITreeProps {
  trans: TranslationBundle;
  tickedFolders: string[];
  onTick: (row: Logdir, isTicked: boolean) => void;
  /** Without it, a click on a row ticks the row. */
  onOpen?: (path: string, side: Side) => void;
}

/** The user's folders. Any row can be opened or ticked, and arrow keys move among them. */
export function FolderTree({ rows, ...tree }: ITreeProps & { rows: IFilteredRow[] }) {
  return (
    <div className="tbhpc-tree" onKeyDown={moveFocus}>
      <Rows tree={tree} rows={rows} isTop isNewest />
    </div>
  );
}

function Rows(props: { tree: ITreeProps; rows: IFilteredRow[]; isTop?: true; isNewest: boolean }) {
  const { tree, rows } = props;
  const [limit, setLimit] = React.useState(FIRST_ROWS);
  const hiddenCount = rows.length - limit;
  return (
    <ul className="tbhpc-list">
      {rows.slice(0, limit).map((row, index) => (
        <Row
          key={row.matchesBelow ? `${row.path}/` : row.path} // A new key unfolds it for a filter.
          tree={tree}
          row={row}
          showsPath={Boolean(props.isTop)}
          isNewest={props.isNewest && index === 0}
        />
      ))}
      {hiddenCount > 0 && (
        // The key makes a new button for each page, so that the focus goes to the first new row.
        <li key={limit} className="tbhpc-more">
          <ActionButton onClick={() => setLimit(limit + MORE_ROWS)}>
            {hiddenCount > MORE_ROWS
              ? tree.trans.__('Show %1 more of %2', MORE_ROWS, hiddenCount)
              : tree.trans.__('Show %1 more', hiddenCount)}
          </ActionButton>
        </li>
      )}
    </ul>
  );
}

function Row(props: {
  tree: ITreeProps;
  row: IFilteredRow;
  showsPath: boolean;
  isNewest: boolean;
}) {
  const { tree, row, isNewest } = props;
  const { trans } = tree;
  const [userExpanded, setUserExpanded] = React.useState<boolean>();
  const isExpanded = userExpanded ?? row.matchesBelow ?? startsExpanded(row, isNewest);
  const tick = tickOf(row.path, tree.tickedFolders);
  const toggle = () => tree.onTick(row, tick !== true);
  const Caret = (isExpanded ? caretDownIcon : caretRightIcon).react;

  function onKeyDown({ key }: React.KeyboardEvent): void {
    if (row.members.length && (key === 'ArrowLeft' || key === 'ArrowRight')) {
      setUserExpanded(key === 'ArrowRight');
    }
  }

  return (
    <li>
      <div className="tbhpc-row" onKeyDown={onKeyDown}>
        <button
          type="button"
          className="tbhpc-expand"
          disabled={!row.members.length}
          aria-expanded={isExpanded}
          aria-label={trans.__('Runs of %1', row.name)}
          onClick={() => setUserExpanded(!isExpanded)}
        >
          <Caret tag="span" />
        </button>
        <input
          type="checkbox"
          aria-label={trans.__('Select %1', row.name)}
          checked={tick === true}
          ref={box => box && (box.indeterminate = tick === 'mixed')}
          onChange={toggle}
        />
        <RowButton
          name={row.name}
          path={props.showsPath ? row.path : undefined}
          onClick={() => (tree.onOpen ? tree.onOpen(row.path, 'tensorboard') : toggle())}
        />
        {tick === 'mixed' && (row.ownLogs ?? hasOwnLogs(row)) && (
          <span className="tbhpc-quiet" title={trans.__('They open only with the whole folder.')}>
            {trans.__('Its own logs are left out')}
          </span>
        )}
        <LogdirFacts logdir={row} trans={trans} />
        {tree.onOpen && (
          <RunsButton
            name={row.name}
            trans={trans}
            onClick={() => tree.onOpen?.(row.path, 'runs')}
          />
        )}
      </div>
      {isExpanded && <Rows tree={tree} rows={row.members} isNewest={isNewest} />}
    </li>
  );
}

/** Up and down go to the same control of the next row, or to its tick if it has no such control. */
function moveFocus(event: React.KeyboardEvent<HTMLElement>): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const control = event.target as HTMLElement;
  if (step) {
    event.preventDefault();
    const rows = Array.from(event.currentTarget.querySelectorAll('.tbhpc-row, .tbhpc-more'));
    const next = rows[rows.findIndex(row => row.contains(control)) + step];
    const kinds = ['.tbhpc-main', '.tbhpc-row > .tbhpc-action'];
    const sameKind = kinds.find(kind => control.matches(kind)) ?? 'input';
    next?.querySelector<HTMLElement>(`${sameKind}, .tbhpc-action`)?.focus();
  }
}
