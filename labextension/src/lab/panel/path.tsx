import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { IContext } from '../context';

const TYPING_PAUSE = 120;

/**
 * A path field that offers the directories which continue what has been typed.
 *
 * Its button and Enter submit the form around it, or with `onAdd`, add the path to a choice.
 */
export function PathField(props: {
  context: IContext;
  value: string;
  onChange: (value: string) => void;
  onAdd?: () => void;
}) {
  const { api, trans } = props.context;
  const [isTyping, setIsTyping] = React.useState(false);
  const [offers, setOffers] = React.useState<string[]>([]);
  const [chosenIndex, setChosenIndex] = React.useState(-1);
  const [isPasted, setIsPasted] = React.useState(false);
  const id = React.useId();
  const shownOffers = isTyping ? offers : [];

  React.useEffect(() => {
    if (!isTyping) {
      setOffers([]);
      return;
    }
    let isCurrent = true;
    const show = (paths: string[]) => isCurrent && setOffers(paths);
    const timer = setTimeout(() => {
      api.completions(props.value).then(
        answer => show(answer.completions),
        () => show([])
      );
    }, TYPING_PAUSE);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [props.value, isTyping]);

  React.useEffect(() => {
    document.getElementById(`${id}-offer-${chosenIndex}`)?.scrollIntoView({ block: 'nearest' });
  }, [chosenIndex]);

  function type(value: string): void {
    setIsTyping(true);
    setChosenIndex(-1);
    setOffers(offers.filter(offer => offer.startsWith(value) && offer !== value));
    props.onChange(value);
  }

  function onKeyDown(event: React.KeyboardEvent): void {
    const isTab = event.key === 'Tab' && !event.shiftKey;
    // Tab only finishes a name that is being typed. After a whole path it moves on, as in any form.
    const { value } = props;
    const isUnfinished = !isPasted && !value.endsWith('/') && shownOffers[0] !== `${value}/`;
    const onlyOffer =
      isTab && isUnfinished && shownOffers.length === 1 ? shownOffers[0] : undefined;
    const offer = shownOffers[chosenIndex] ?? onlyOffer;
    if (event.key === 'ArrowDown') {
      setIsTyping(true);
      setChosenIndex(Math.min(chosenIndex + 1, shownOffers.length - 1));
    } else if (event.key === 'ArrowUp') {
      setChosenIndex(Math.max(chosenIndex - 1, -1));
    } else if (offer && (isTab || event.key === 'Enter')) {
      type(offer);
    } else if (event.key === 'Enter' && props.onAdd && value.trim()) {
      setIsTyping(false);
      props.onAdd();
    } else {
      if (event.key === 'Escape' || event.key === 'Enter') {
        setIsTyping(false);
      }
      return;
    }
    event.preventDefault();
  }

  return (
    <>
      <label htmlFor={id}>{trans.__('Log directory')}</label>
      <div className="tbhpc-field">
        <input
          id={id}
          type="text"
          className="jp-mod-styled"
          placeholder={trans.__('logs, $SCRATCH/runs or runs/exp_*')}
          autoComplete="off"
          spellCheck={false}
          aria-autocomplete="list"
          aria-controls={`${id}-offers`}
          aria-activedescendant={
            shownOffers[chosenIndex] ? `${id}-offer-${chosenIndex}` : undefined
          }
          value={props.value}
          onChange={({ target, nativeEvent }) => {
            setIsPasted((nativeEvent as InputEvent).inputType === 'insertFromPaste');
            type(target.value);
          }}
          onKeyDown={onKeyDown}
          onBlur={() => setIsTyping(false)}
        />
        <Button
          type={props.onAdd ? 'button' : 'submit'}
          className="jp-mod-styled jp-mod-accept"
          onClick={props.onAdd}
        >
          {props.onAdd ? trans.__('Add') : trans.__('Open')}
        </Button>
        <ul
          id={`${id}-offers`}
          className="tbhpc-offers"
          role="listbox"
          aria-label={trans.__('Folders')}
          hidden={!shownOffers.length}
        >
          {shownOffers.map((offer, index) => (
            <li
              key={offer}
              id={`${id}-offer-${index}`}
              role="option"
              aria-selected={index === chosenIndex}
              onMouseDown={event => {
                event.preventDefault(); // This keeps the focus in the field.
                type(offer);
              }}
            >
              {offer.split('/').slice(-2).join('/')}
            </li>
          ))}
        </ul>
      </div>
    </>
  );
}
