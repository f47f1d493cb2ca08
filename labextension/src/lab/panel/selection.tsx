import { TranslationBundle } from '@jupyterlab/translation';
import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Side } from '../../shared/sides';
import { ActionButton, RunsButton } from '../parts';
import { shortNames } from '../text';

interface ITicksProps {
  trans: TranslationBundle;
  ticked: string[];
  onTicked: (ticked: string[]) => void;
}

/** The bar that opens what is ticked. */
export function Selection({ onOpen, ...ticks }: ITicksProps & { onOpen: (side: Side) => void }) {
  return (
    <div className="tbhpc-compare">
      <Button className="jp-mod-styled jp-mod-accept" onClick={() => onOpen('tensorboard')}>
        {ticks.trans._n('Open %1 selected', 'Compare %1 selected', ticks.ticked.length)}
      </Button>
      <RunsButton
        name={ticks.trans.__('selected')}
        trans={ticks.trans}
        onClick={() => onOpen('runs')}
      />
      <Chips {...ticks} />
    </div>
  );
}

/** All that is ticked, also what is folded, filtered out or gone from the tree. */
export function Chips({ trans, ticked, onTicked }: ITicksProps) {
  const names = React.useMemo(() => shortNames(ticked), [ticked]);
  return (
    <>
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
    </>
  );
}
