/** The place that was last saved with the board. The server puts it before start-view.js. */
declare const tbHpcSavedView: string;
