import * as React from 'react';

import { PointsBar } from '../shared/bar';
import { Board, hasEveryPoint } from '../shared/board';
import { IView } from '../shared/view';
import { CommandIDs, IContext } from './context';

export interface IViewProps {
  view: IView;
  isRangeEmpty: boolean;
  onView: (view: IView) => void;
}

/** Mounts the points bar in a board's tab. */
export function TabBar(props: IViewProps & { context: IContext; board: Board }) {
  const { commands, trans } = props.context;
  const board = useBoardOnScreen(props.board);
  const bar = React.useMemo(() => {
    const exportPoints = () => commands.execute(CommandIDs.exportScalars, { id: board.id });
    return new PointsBar(trans, { changeView: props.onView, exportPoints });
  }, [board.id, props.onView]);
  const mount = React.useCallback(
    (host: HTMLElement | null) => host?.replaceChildren(bar.node),
    [bar]
  );
  React.useLayoutEffect(() => bar.show(board, props.view, props.isRangeEmpty));
  return hasEveryPoint(board) && !board.empty ? <div ref={mount} /> : null;
}

/** A board that sleeps or wakes has no counts, but its charts stay on screen. */
function useBoardOnScreen(board: Board): Board {
  const onScreen = React.useRef(board);
  if (board.state !== 'asleep' && board.state !== 'starting') {
    onScreen.current = board;
  }
  return onScreen.current;
}
