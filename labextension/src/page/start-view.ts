// Runs before TensorBoard reads its address. A bare link gets the view that the board last had,
// and a frame gets JupyterLab's theme.

import { NOT_OF_THE_VIEW } from '../shared/view';
import { BOARD_URL } from './server';
import { wantsDark } from './theme';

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
if (address.pathname === location.pathname) {
  history.replaceState(history.state, '', address);
} else {
  location.replace(address);
}
