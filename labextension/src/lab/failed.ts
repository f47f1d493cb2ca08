import { JupyterFrontEnd } from '@jupyterlab/application';

import { CommandIDs } from './context';

// The link in the server's status.html spells this out too.
const OPTIONS_ARGUMENT = 'tb-hpc-options';

/** A failed board's page asks for its options: from a frame by an event, and else by a link. */
export function answerFailedPages(app: JupyterFrontEnd): void {
  const showOptions = (id: number) => void app.commands.execute(CommandIDs.changeRuns, { id });

  window.addEventListener('tb-hpc:options', event => {
    event.preventDefault();
    showOptions(event.detail);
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
