import { TranslationBundle } from '@jupyterlab/translation';
import * as React from 'react';

import { Side } from '../../shared/sides';
import { BoardRequest } from '../api';
import { IContext } from '../context';
import { ActionButton } from '../parts';

export interface ISectionProps {
  context: IContext;
  isShown: boolean;
  open: (request: BoardRequest, side?: Side) => void;
  onRefusal: (error: unknown) => void;
}

/** The first rows of a list, and a button for the rest. */
export function ShortList(props: { rows: JSX.Element[]; limit: number; trans: TranslationBundle }) {
  const [showsAll, setShowsAll] = React.useState(false);
  const { rows, limit, trans } = props;
  return (
    <ul className="tbhpc-list">
      {showsAll ? rows : rows.slice(0, limit)}
      {rows.length > limit && (
        <li className="tbhpc-more">
          <ActionButton onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? trans.__('Show fewer') : trans.__('Show all %1', rows.length)}
          </ActionButton>
        </li>
      )}
    </ul>
  );
}
