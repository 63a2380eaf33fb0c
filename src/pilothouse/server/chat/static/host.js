// The page around this one: none, one of this server's own, or a business site with the widget.

const TOKEN_SECONDS = 20;

function isForeign() {
  try {
    return parent.location.origin !== location.origin;
  } catch {
    return true;
  }
}

export const options = new URLSearchParams(location.search);
export const framed = parent !== window;
/** On a site, only its token counts. A member of staff who visits it must not be signed in by their cookie. */
export const onSite = framed && (options.has("widget") || isForeign());

let origin = onSite ? null : location.origin;

export function tell(type, details = {}) {
  if (framed && origin) parent.postMessage({ type: `pilothouse:${type}`, ...details }, origin);
}

/** Resolves to null if the site has none. The server's `frame-ancestors` has decided who the parent may be. */
export function askForToken() {
  return new Promise((resolve) => {
    const signal = AbortSignal.timeout(TOKEN_SECONDS * 1000);
    const hear = (event) => {
      if (event.source !== parent || event.data?.type !== "pilothouse:token") return;
      origin = event.origin;
      resolve(event.data.token || null);
    };
    addEventListener("message", hear, { signal });
    signal.addEventListener("abort", () => resolve(null));
    parent.postMessage({ type: "pilothouse:need-token" }, "*");
  });
}

/**
 * Where the open conversation's id outlives a reload. A frame's address does not, so there it is also in the tab's
 * storage. A browser may deny that to a frame on another site, so the widget keeps it for us.
 */
export class Bookmark {
  #storage = framed && !onSite ? sessionStorage : null;

  constructor(assistant, user) {
    this.key = JSON.stringify(["pilothouse", assistant, user]);
  }

  read() {
    return options.get("conversation") ?? this.#storage?.getItem(this.key);
  }

  write(conversation) {
    const address = new URL(location);
    if (conversation) address.searchParams.set("conversation", conversation);
    else address.searchParams.delete("conversation");
    history.replaceState(null, "", address);
    this.#storage?.setItem(this.key, conversation ?? "");
    if (onSite) tell("conversation", { conversation });
  }
}
