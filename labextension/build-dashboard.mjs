// Bundles the Runs dashboard as one script, which boards serve and snapshots hold.

import { readFileSync } from 'node:fs';

import { build } from 'esbuild';

await build({
  entryPoints: ['src/runs/main.ts'],
  outfile: '../jupyter_tb_hpc/built/runs.js',
  bundle: true,
  format: 'esm',
  target: 'es2020',
  minify: true,
  loader: { '.css': 'text' },
  banner: { js: `/*! Includes uPlot.\n\n${readFileSync('node_modules/uplot/LICENSE', 'utf8')}*/` }
});
