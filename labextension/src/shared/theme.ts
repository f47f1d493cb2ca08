// The theme that one of a board's pages should have.

const JUPYTER_BODY = window.frameElement?.ownerDocument.body;

/** What the JupyterLab around this page asks for, or else the address, if either does. */
export function wantsDark(): boolean | undefined {
  const isLight = JUPYTER_BODY?.dataset.jpThemeLight;
  if (isLight) {
    return isLight === 'false';
  }
  const darkMode = new URLSearchParams(location.search).get('darkMode');
  return darkMode ? darkMode === 'true' : undefined;
}

/** Calls `onChange` whenever JupyterLab's theme changes between light and dark. */
export function followTheme(onChange: (isDark: boolean) => void): void {
  if (!JUPYTER_BODY) {
    return;
  }
  const isDark = () => JUPYTER_BODY.dataset.jpThemeLight === 'false';
  let wasDark = isDark();
  const observer = new MutationObserver(() => {
    if (isDark() !== wasDark) {
      wasDark = isDark();
      onChange(wasDark);
    }
  });
  observer.observe(JUPYTER_BODY, { attributeFilter: ['data-jp-theme-light'] });
  addEventListener('pagehide', () => observer.disconnect());
}
