// Runs in our status pages: follows the board's state, and works the buttons.
(() => {
  const root = document.documentElement;
  const { state, copy, board } = root.dataset;
  const isLight = window.frameElement?.ownerDocument.body.dataset.jpThemeLight;
  const asked = new URLSearchParams(location.search).get('darkMode');
  const prefersDark = matchMedia('(prefers-color-scheme: dark)').matches;
  const useTheme = isDark => root.classList.toggle('dark', isDark);
  useTheme(isLight ? isLight === 'false' : asked ? asked === 'true' : prefersDark);
  import('./theme.js').then(theme => theme.followTheme(useTheme));
  root.classList.toggle('framed', window !== parent && state !== '');

  let attention;
  import('./attention.js').then(module => (attention = module));

  async function follow() {
    const isResting = attention?.rests(follow);
    document.getElementById('resting').textContent = isResting ? attention.RESTING_NOTE : '';
    if (isResting) {
      return;
    }
    if (!document.hidden && innerWidth > 0) {
      try {
        // A board that was refused is asked for again, or it would never get its turn.
        const query = state === 'refused' ? '?retry' : '';
        const response = await fetch(`${board}_hpc/status${query}`);
        const now = await response.json();
        // A stopped board's last copy, or another server's, ends a while after the board does.
        const isOutdated = now.state !== state || (copy && now.mirror_state !== copy);
        const hasChanged = response.ok ? isOutdated : response.status === 404 && !query;
        if (hasChanged) {
          location.reload();
          return;
        }
        const message = now.waiting ?? now.message;
        if (message) {
          document.getElementById('message').textContent = message;
        }
      } catch {
        // Jupyter is restarting; the next try may succeed.
      }
    }
    setTimeout(follow, state === 'starting' ? 500 : 5000);
  }

  document.querySelector('button')?.addEventListener('click', async () => {
    const problem = document.getElementById('problem');
    try {
      const response = await fetch(`${board}_hpc/start`, { method: 'POST' });
      const answer = await response.json();
      if (!response.ok) {
        problem.textContent = answer.message;
      } else if (answer.url === board) {
        location.reload();
      } else {
        location.replace(answer.url + location.search);
      }
    } catch {
      problem.textContent = 'Jupyter refused, or is not running. Log in again.';
    }
  });

  // A Jupyter around this frame shows the options itself, and cancels the event to say so.
  // Otherwise the link loads a Jupyter that does.
  document.getElementById('options')?.addEventListener('click', click => {
    const detail = Number(click.currentTarget.dataset.id);
    const request = new CustomEvent('tb-hpc:options', { detail, cancelable: true });
    window.frameElement?.ownerDocument.defaultView.dispatchEvent(request);
    if (request.defaultPrevented) {
      click.preventDefault();
    }
  });

  if (state) {
    setTimeout(follow, state === 'starting' ? 0 : 5000);
  }
})();
