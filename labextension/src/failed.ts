import { JupyterFrontEnd } from '@jupyterlab/application';

import { CommandIDs } from './context';

// Both are spelled out in the server's web/static/status.*.
const OPTIONS_EVENT = 'tb-hpc:options';
const OPTIONS_ARGUMENT = 'tb-hpc-options';

/** A failed board's page asks for its options: from a frame by an event, and else by a link. */
export function answerFailedPages(app: JupyterFrontEnd): void {
  const showOptions = (id: number) => void app.commands.execute(CommandIDs.changeRuns, { id });

  window.addEventListener(OPTIONS_EVENT, event => {
    event.preventDefault();
    showOptions((event as CustomEvent<number>).detail);
  });

  const linkedId = Number(new URLSearchParams(window.location.search).get(OPTIONS_ARGUMENT));
  if (Number.isSafeInteger(linkedId) && linkedId > 0) {
    void app.restored.then(() => {
      // A reload must not ask again.
      const url = new URL(window.location.href);
      url.searchParams.delete(OPTIONS_ARGUMENT);
      window.history.replaceState(window.history.state, '', url);
      showOptions(linkedId);
    });
  }
}
