// Runs before TensorBoard reads its address. A bare link gets the view that the board last had.
/* global tbHpcSavedView */
(() => {
  const root = new URL('..', document.currentScript.src);
  const asked = new URLSearchParams(location.search);
  const isBare =
    /\/tensorboard\/\d+\/$/.test(root.pathname) &&
    !location.hash &&
    [...asked.keys()].every(name => ['darkMode', 'token'].includes(name));
  const address = new URL(isBare ? tbHpcSavedView : location.href, root);
  const isLight = window.frameElement?.ownerDocument.body.dataset.jpThemeLight;
  const darkMode = isLight ? String(isLight === 'false') : asked.get('darkMode');
  if (darkMode) {
    address.searchParams.set('darkMode', darkMode);
  }
  if (address.pathname === location.pathname) {
    history.replaceState(history.state, '', address);
  } else {
    location.replace(address);
  }
})();
