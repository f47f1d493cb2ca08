// Runs before TensorBoard reads its address. A bare link gets the view that the board last had,
// and a frame gets JupyterLab's theme.

import { BOARD_URL } from '../shared/server';
import { wantsDark } from '../shared/theme';
import { NOT_OF_THE_VIEW } from '../shared/view';
import { followOldRunsLink } from './to-runs';

const argumentNames = [...new URLSearchParams(location.search).keys()];
const isBareLink =
  /\/tensorboard\/\d+\/$/.test(BOARD_URL.pathname) &&
  !location.hash &&
  argumentNames.every(name => NOT_OF_THE_VIEW.includes(name));

const address = new URL(isBareLink ? tbHpcSavedView : location.href, BOARD_URL);
const isDark = wantsDark();
if (isDark !== undefined) {
  address.searchParams.set('darkMode', String(isDark));
}
const start = followOldRunsLink(address);
if (start.pathname === location.pathname) {
  history.replaceState(history.state, '', start);
} else {
  location.replace(start);
}
