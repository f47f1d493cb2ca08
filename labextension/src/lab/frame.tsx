import * as React from 'react';

import { placeOf } from '../shared/view';

/** One of a tab's frames. Its page keeps its whole view in its address. */
export class BoardFrame {
  /** What the frame was told to load. Without it, there is no frame yet. */
  source: string | undefined;

  constructor(
    private _title: string,
    private _boardUrl: string,
    private _place: string
  ) {}

  /** The frame's location, if the frame holds one of a board's pages. */
  get location(): Location | undefined {
    try {
      const location = this._element.current?.contentWindow?.location;
      return location?.pathname.includes('/tensorboard/') ? location : undefined;
    } catch {
      return undefined; // The browser's own error page may not be read.
    }
  }

  /** The end of the frame's address, after the board's URL. */
  get place(): string {
    // The hash is empty until the page has put its view there.
    if (this.location?.hash) {
      this._place = placeOf(this.location.href);
    }
    return this._place;
  }

  get address(): string {
    return this.location?.href ?? this.source ?? this._boardUrl + this._place;
  }

  goTo(address: string): void {
    this._element.current?.contentWindow?.location.replace(address);
  }

  /** Gives the page this hash, now or as it loads. */
  goToHash(hash: string): void {
    const address = new URL(hash, this.address).href;
    this._place = placeOf(address);
    this.goTo(address);
  }

  render(isShown: boolean, onLoad?: () => void): JSX.Element | null {
    return this.source ? (
      <iframe
        ref={this._element}
        className="tbhpc-frame"
        title={this._title}
        hidden={!isShown}
        src={this.source}
        onLoad={onLoad}
      />
    ) : null;
  }

  private _element = React.createRef<HTMLIFrameElement>();
}
