// Both hosts provide this module to their extensions.
declare module "@earendil-works/pi-tui" {
  export class Text {
    constructor(text: string, paddingX: number, paddingY: number);
    render(width: number): string[];
  }
}
