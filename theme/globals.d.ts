/** The one global through which a page's scripts share their functions and data. */
// biome-ignore lint/suspicious/noExplicitAny: most of the scripts that fill it have no types.
declare var Transect: Record<string, any>;
