// Our script in TensorBoard's page. It comes last in that page, and so runs before TensorBoard
// starts, which it does at DOMContentLoaded.

import barStyle from '../../style/bar.css';
import noteStyle from '../../style/note.css';
import pageStyle from '../../style/page.css';
import type { IBoardStatus } from '../shared/board';
import { h } from '../shared/dom';
import { StatusPoller } from '../shared/poller';
import { followTheme } from '../shared/theme';
import { watchAnswers } from './answers';
import { keepAxes } from './axes';
import { showBar } from './bar';
import { keepScalarsFitted, openLateGroups } from './cards';
import { repairLinks } from './links';
import { keepView } from './memory';
import { makeRoomForCharts } from './narrow';
import { Refresher } from './refresher';
import { restoreArrangement, takeHandover } from './renewal';
import { announceReloads, useTheme } from './tensorboard';
import { leadToRuns } from './to-runs';
import { watchTouches } from './touches';

// These cannot wait: TensorBoard replaces the history's state and fetches its data as it starts.
const handover = takeHandover();
const refresher = new Refresher(handover?.isPaused ?? false);
watchAnswers(() => refresher.renewAfterLoss());

function follow(board: IBoardStatus) {
  showBar(board);
  return refresher.follow(board);
}

const parts = [
  () => document.head.append(h('style', {}, barStyle, noteStyle, pageStyle)),
  () => new StatusPoller({ follow }).start(),
  () => handover && restoreArrangement(handover.arrangement),
  () => followTheme(isDark => void useTheme(isDark)),
  announceReloads,
  watchTouches,
  keepScalarsFitted,
  openLateGroups,
  makeRoomForCharts,
  repairLinks,
  leadToRuns,
  keepAxes,
  keepView
];
// Each part has a listener of its own, so that the others start even if one fails.
for (const start of parts) {
  addEventListener('DOMContentLoaded', start);
}
