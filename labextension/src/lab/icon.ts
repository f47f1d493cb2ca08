import { LabIcon } from '@jupyterlab/ui-components';

export const boardIcon = new LabIcon({
  name: 'jupyter-tb-hpc:board',
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" width="16">
  <rect x="2" y="2" width="20" height="20" rx="3.5" fill="#f57c00"/>
  <path d="M6 6.5c1 6 2 8 4 8.2s2.2 1.8 4 2.1 2.5.5 4 .5" fill="none" stroke="#fff"
    stroke-width="2" stroke-linecap="round"/>
</svg>`
});
