import { h } from './dom';

let shownText = '';

/** Shows a note at the foot of the page, or none for ''. A dismissed note stays away. */
export function showNote(text: string): void {
  if (text === shownText) {
    return;
  }
  shownText = text;
  document.getElementById('tb-hpc-note')?.remove();
  if (text) {
    const dismiss = h('button', { onclick: () => note.remove() }, 'Dismiss');
    const note: HTMLElement = h('div', { id: 'tb-hpc-note' }, text, dismiss);
    note.setAttribute('role', 'status');
    document.body.append(note);
  }
}
