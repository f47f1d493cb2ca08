import { TranslationBundle } from '@jupyterlab/translation';
import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { ActionButton } from '../parts';
import { shortNames } from '../text';

/** All that is ticked, also what is folded, filtered out or gone from the tree. */
export function Selection(props: {
  trans: TranslationBundle;
  ticked: string[];
  onTicked: (ticked: string[]) => void;
  onOpen: () => void;
}) {
  const { trans, ticked, onTicked } = props;
  const names = React.useMemo(() => shortNames(ticked), [ticked]);
  return (
    <div className="tbhpc-compare">
      <Button className="jp-mod-styled jp-mod-accept" onClick={props.onOpen}>
        {trans._n('Open %1 selected', 'Compare %1 selected', ticked.length)}
      </Button>
      <ActionButton onClick={() => onTicked([])}>{trans.__('Clear')}</ActionButton>
      <ul className="tbhpc-chips">
        {ticked.map((path, index) => (
          <li key={path}>
            <ActionButton
              label={trans.__('Remove %1', names[index])}
              title={path}
              onClick={() => onTicked(ticked.filter(other => other !== path))}
            >
              {names[index]} ×
            </ActionButton>
          </li>
        ))}
      </ul>
    </div>
  );
}
