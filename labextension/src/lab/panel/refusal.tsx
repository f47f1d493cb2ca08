import * as React from 'react';

import { messageOf } from '../../shared/wording';
import { Notice } from '../parts';

/**
 * Shows why the user's last action failed, until their next one.
 *
 * `show` takes the error, `notice` shows it, and `clearing` goes on the element around all controls.
 */
export function useRefusal() {
  const [message, setMessage] = React.useState('');
  const box = React.useRef<HTMLDivElement>(null);
  React.useEffect(() => void box.current?.scrollIntoView({ block: 'nearest' }), [message]);

  const clear = () => setMessage('');
  const clearing: React.DOMAttributes<HTMLElement> = {
    onChangeCapture: clear,
    onSubmitCapture: clear,
    onClickCapture: event => {
      // Only a button clears it, since the user may click on the message to copy it.
      if ((event.target as Element).closest('button')) {
        clear();
      }
    }
  };
  const notice = message && (
    <div ref={box}>
      <Notice kind="error">{message}</Notice>
    </div>
  );
  return { show: (error: unknown) => setMessage(messageOf(error)), notice, clearing };
}
