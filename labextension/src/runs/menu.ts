// Controls that are one click away.

import { h } from '../shared/dom';

export const labelled = (text: string, control: HTMLElement): HTMLElement =>
  h('label', {}, text, control);

export function tickBox(text: string, checked: boolean, onTick: (isTicked: boolean) => void) {
  const box = h('input', { type: 'checkbox', checked, onchange: () => onTick(box.checked) });
  return h('label', {}, box, text);
}

/** Gives a list these options, as pairs of value and text. An open list stays open if they stay. */
export function setOptions(list: HTMLSelectElement, options: string[][], chosen: string): void {
  const listed = JSON.stringify(options);
  if (list.dataset.listed !== listed) {
    list.dataset.listed = listed;
    list.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  }
  if (list.value !== chosen) {
    list.value = chosen;
  }
}

/**
 * A button that opens a small panel. Escape or a click elsewhere closes it.
 *
 * Its `contents` are made as it opens, so they never move while it is used.
 */
export class Menu {
  readonly button = h('button', { className: 'menu-button', ariaExpanded: 'false' });
  readonly node = h('span', { className: 'menu' }, this.button);

  constructor(
    label: string,
    private _contents: () => (HTMLElement | false)[]
  ) {
    this.button.textContent = label;
    this.button.onclick = () => (this._panel ? this.close() : this._open());
    this.node.onkeydown = ({ key }) => {
      if (key === 'Escape') {
        this.close();
      }
    };
    for (const type of ['click', 'focusin']) {
      addEventListener(type, event => {
        if (!event.composedPath().includes(this.node)) {
          this.close();
        }
      });
    }
  }

  close(): void {
    const panel = this._panel;
    this._panel = undefined;
    if (panel?.contains(document.activeElement)) {
      this.button.focus();
    }
    panel?.remove();
    this.button.ariaExpanded = 'false';
  }

  private _open(): void {
    const panel = (this._panel = h('div', { className: 'panel' }, ...this._contents()));
    this.node.append(panel);
    this.button.ariaExpanded = 'true';
    const { right, bottom } = panel.getBoundingClientRect();
    const { clientWidth, clientHeight } = document.documentElement;
    panel.style.left = `${Math.min(0, clientWidth - right - 8)}px`;
    panel.classList.toggle('upward', bottom > clientHeight && bottom > 2 * panel.offsetHeight + 30);
  }

  private _panel: HTMLElement | undefined;
}
