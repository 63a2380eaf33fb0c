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

/** Where the open conversation's id outlives a reload: the address, or in a frame, this tab's storage. */
export class Bookmark {
  constructor(assistant, user) {
    this.key = JSON.stringify(["pilothouse", assistant, user]);
  }

  read() {
    return options.get("conversation") ?? (framed ? stored((storage) => storage.getItem(this.key)) : null);
  }

  write(id) {
    const address = new URL(location);
    if (id && !framed) address.searchParams.set("conversation", id);
    else address.searchParams.delete("conversation");
    history.replaceState(null, "", address);
    if (framed) stored((storage) => storage.setItem(this.key, id ?? ""));
  }
}

function stored(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // the browser denies storage to frames from other sites
  }
}
