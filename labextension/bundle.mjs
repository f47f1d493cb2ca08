// Turns all of src/ into JavaScript. It checks no types, which is left to `npm run check`.

import { readFileSync } from 'node:fs';

import { build } from 'esbuild';

const target = 'es2020';

// JupyterLab's builder makes the extension from this, and links it to JupyterLab's own packages.
await build({
  entryPoints: ['src/lab/index.ts'],
  outfile: 'lib/index.js',
  bundle: true,
  target,
  format: 'esm',
  packages: 'external'
});

// The other scripts run outside JupyterLab. The server serves them under a board's `_hpc/`.
const common = {
  outdir: '../jupyter_tb_hpc/built',
  bundle: true,
  target,
  minify: true,
  // Classic scripts, since a module would run too late and has no `currentScript`.
  format: 'iife',
  loader: { '.css': 'text' }
};

await build({
  ...common,
  entryPoints: {
    'start-view': 'src/page/start-view.ts',
    page: 'src/page/main.ts',
    status: 'src/page/status.ts'
  }
});

const d3License = readFileSync('node_modules/d3-scale/LICENSE', 'utf8');
await build({
  ...common,
  entryPoints: { runs: 'src/runs/main.ts', snapshot: 'src/runs/snapshot.ts' },
  banner: { js: `/*! Includes parts of D3.\n\n${d3License}*/` }
});
