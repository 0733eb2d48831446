/** The digest of the extension's files. The daemon stamps it in when it writes them out. */
export const BUILD = "unstamped";

/** Raised when the messages change so that the two ends no longer understand each other. */
export const PROTOCOL = 1;
