// Bundles the scripts that run outside JupyterLab. The server serves them under a board's `_hpc/`.

import { readFileSync } from 'node:fs';

import { build } from 'esbuild';

const common = {
  outdir: '../jupyter_tb_hpc/built',
  bundle: true,
  target: 'es2020',
  minify: true,
  loader: { '.css': 'text' }
};

// These are classic scripts, since a module would run too late and has no `currentScript`.
await build({
  ...common,
  entryPoints: {
    'start-view': 'src/page/start-view.ts',
    page: 'src/page/main.ts',
    status: 'src/page/status.ts'
  },
  format: 'iife'
});

// TensorBoard imports Runs as a module, and snapshots hold the same script.
await build({
  ...common,
  entryPoints: { runs: 'src/runs/main.ts' },
  format: 'esm',
  banner: { js: `/*! Includes uPlot.\n\n${readFileSync('node_modules/uplot/LICENSE', 'utf8')}*/` }
});
