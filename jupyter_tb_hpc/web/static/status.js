// Runs in our status pages: follows the board's state, and works the button.
(() => {
  const root = document.documentElement;
  const { state, board } = root.dataset;
  const asked = new URLSearchParams(location.search).get('darkMode');
  const prefersDark = matchMedia('(prefers-color-scheme: dark)').matches;
  root.classList.toggle('dark', asked ? asked === 'true' : prefersDark);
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
        const now = await (await fetch(`${board}_hpc/status`)).json();
        if (now.state !== state) {
          location.reload();
          return;
        }
        if (now.waiting) {
          document.getElementById('message').textContent = now.waiting;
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

  if (state) {
    setTimeout(follow, state === 'starting' ? 0 : 5000);
  }
})();
