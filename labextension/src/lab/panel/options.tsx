import { HTMLSelect } from '@jupyterlab/ui-components';
import * as React from 'react';

import { IContext } from '../context';
import { usePolled } from '../hooks';
import { IBoardOptions } from '../request';

export function OptionsForm(props: {
  context: IContext;
  value: IBoardOptions;
  onChange: (value: IBoardOptions) => void;
  startsOpen?: boolean;
}) {
  const { api, trans } = props.context;
  const { value, onChange } = props;
  const [isOpen, setIsOpen] = React.useState(Boolean(props.startsOpen));
  const selectId = React.useId();
  const [listed] = usePolled(api.environments, () => Infinity, isOpen);
  const summary = [value.flags.trim(), value.environment].filter(Boolean).join(' · ');
  // A board from the magic or a terminal has the path of a Python, which is no listed name.
  const isUnlisted =
    value.environment !== '' &&
    !listed?.environments.some(({ name }) => name === value.environment);
  return (
    <details
      className="tbhpc-options"
      open={props.startsOpen}
      onToggle={event => setIsOpen(event.currentTarget.open)}
    >
      <summary>
        {trans.__('Options')} {!isOpen && <span className="tbhpc-quiet">{summary}</span>}
      </summary>
      <div>
        <label>
          {trans.__('TensorBoard flags')}
          <input
            type="text"
            className="jp-mod-styled"
            placeholder="--samples_per_plugin images=100"
            spellCheck={false}
            value={value.flags}
            onChange={event => onChange({ ...value, flags: event.target.value })}
          />
        </label>
        <div>
          <label htmlFor={selectId}>{trans.__('Environment')}</label>
          <HTMLSelect
            id={selectId}
            value={value.environment}
            onChange={event => onChange({ ...value, environment: event.target.value })}
          >
            {listed?.environments.map(environment => (
              <option key={environment.name} value={environment.default ? '' : environment.name}>
                {environment.label}
              </option>
            ))}
            {isUnlisted && <option value={value.environment}>{value.environment}</option>}
          </HTMLSelect>
        </div>
      </div>
    </details>
  );
}
