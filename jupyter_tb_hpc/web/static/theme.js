// JupyterLab's theme, for a page in one of its frames.

/** Calls `onChange(isDark)` whenever the theme changes between light and dark. */
export function followTheme(onChange) {
  const jupyter = window.frameElement?.ownerDocument.body;
  const isDark = () => jupyter.dataset.jpThemeLight === 'false';
  if (!jupyter) {
    return;
  }
  let wasDark = isDark();
  const observer = new MutationObserver(() => {
    if (isDark() !== wasDark) {
      onChange((wasDark = isDark()));
    }
  });
  observer.observe(jupyter, { attributeFilter: ['data-jp-theme-light'] });
  addEventListener('pagehide', () => observer.disconnect());
}
