import * as React from 'react';

import { StockTensorBoard } from '../api';
import { usePolled } from '../hooks';
import { ActionButton, Notice } from '../parts';
import { ISectionProps } from './section';

/** Warns of each stock TensorBoard that the user runs, and offers to replace or end it. */
export function StockNotices(props: ISectionProps) {
  const { context, isShown, open } = props;
  const { api, trans } = context;
  const [listing, lookAgain] = usePolled(api.stock, () => 60000, isShown);
  const [endedPids, setEndedPids] = React.useState<number[]>([]);

  const end = ({ pid }: StockTensorBoard) =>
    api.endStock(pid).then(
      () => setEndedPids([...endedPids, pid]),
      error => {
        props.onRefusal(error);
        lookAgain();
      }
    );

  return (
    <>
      {listing?.stock
        .filter(stock => !endedPids.includes(stock.pid))
        .map(stock => {
          const { port, request } = stock;
          return (
            <Notice key={stock.pid} kind="warning">
              <p>
                {trans.__(
                  'You have a stock TensorBoard on port %1. Other users of this node can read it.',
                  port
                )}{' '}
                {request && <code>{request.logdirs.join(', ')}</code>}
              </p>
              {request && (
                <ActionButton onClick={() => open(request)}>
                  {trans.__('Open a private board')}
                </ActionButton>
              )}
              <ActionButton onClick={() => void end(stock)}>
                {trans.__('End the stock one')}
              </ActionButton>
            </Notice>
          );
        })}
    </>
  );
}
