// Bundles the scripts that run outside JupyterLab. The server serves them under a board's `_hpc/`.

import { readFileSync } from 'node:fs';

import { build } from 'esbuild';

const common = {
  outdir: '../jupyter_tb_hpc/built',
  bundle: true,
  target: 'es2020',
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
