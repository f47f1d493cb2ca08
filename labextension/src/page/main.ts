// Our script in TensorBoard's page. It comes last in that page, and so runs before TensorBoard
// starts, which it does at DOMContentLoaded.

import barStyle from '../../style/bar.css';
import pageStyle from '../../style/page.css';
import { h } from '../shared/dom';
import { watchAnswers } from './answers';
import { keepAxes } from './axes';
import { keepScalarsFitted, openLateGroups } from './cards';
import { repairLinks } from './links';
import { keepView } from './memory';
import { makeRoomForCharts } from './narrow';
import { StatusPoller } from './poller';
import { Refresher } from './refresher';
import { restoreArrangement, takeHandover } from './renewal';
import { announceReloads, useTheme } from './tensorboard';
import { followTheme } from './theme';
import { watchTouches } from './touches';

// These cannot wait: TensorBoard replaces the history's state and fetches its data as it starts.
const handover = takeHandover();
const refresher = new Refresher(handover?.isPaused ?? false);
watchAnswers(() => refresher.renewAfterLoss());

const parts = [
  () => document.head.append(h('style', {}, barStyle, pageStyle)),
  () => new StatusPoller(refresher).start(),
  () => handover && restoreArrangement(handover.arrangement),
  () => followTheme(isDark => void useTheme(isDark)),
  announceReloads,
  watchTouches,
  keepScalarsFitted,
  openLateGroups,
  makeRoomForCharts,
  repairLinks,
  keepAxes,
  keepView
];
// Each part has a listener of its own, so that the others start even if one fails.
for (const start of parts) {
  addEventListener('DOMContentLoaded', start);
}
