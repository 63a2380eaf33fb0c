// Calls to the REST API, with the session's cookie or the site's token. A token is kept in memory only.

import { askForToken, onSite } from "./host.js";

const ROOT = new URL("../../v1/", import.meta.url);
const SILENT_SECONDS = 40; // the server sends a heartbeat every 15

export class ApiError extends Error {
  /** `code` is the API's, or "offline". */
  constructor(code, message = "", retryAfter = 0) {
    super(message);
    Object.assign(this, { code, retryAfter });
  }

  get passing() {
    return ["offline", "unavailable", "too_many_requests"].includes(this.code);
  }
}

let token = null;
let renewal = null;

function claims(jwt) {
  try {
    return JSON.parse(atob(jwt.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
  } catch {
    return {};
  }
}

async function renew() {
  const fresh = await (renewal ??= askForToken().finally(() => (renewal = null)));
  if (!fresh) throw new ApiError("unauthenticated");
  if (token && claims(fresh).sub !== claims(token).sub) {
    location.reload(); // someone else has signed in to the site, and must see nothing of this user's
    throw new ApiError("unauthenticated");
  }
  token = fresh;
}

function offline(error) {
  throw error.name === "AbortError" ? error : new ApiError("offline");
}

/** A Blob is sent as it is, and any other `body` as JSON. `key` makes it safe to send again. */
export async function request(method, path, { body, key, signal } = {}) {
  const json = body !== undefined && !(body instanceof Blob);
  const send = () => {
    const headers = {
      ...(token && { Authorization: `Bearer ${token}` }),
      ...(json && { "Content-Type": "application/json" }),
      ...(key && { "Idempotency-Key": key }),
    };
    const sent = { method, headers, signal, body: json ? JSON.stringify(body) : body };
    return fetch(new URL(path, ROOT), { ...sent, credentials: onSite ? "omit" : "same-origin" }).catch(offline);
  };
  if (onSite && (!token || claims(token).exp * 1000 < Date.now())) await renew();
  let response = await send();
  if (onSite && response.status === 401) response = await renew().then(send);
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({})); // a proxy's errors are not JSON
  const code = error?.code ?? (response.status === 413 ? "too_large" : "offline");
  throw new ApiError(code, error?.message, Number(response.headers.get("Retry-After")));
}

export async function call(method, path, body) {
  const response = await request(method, path, { body });
  return response.status === 204 ? null : response.json().catch(offline);
}

/** The server-sent events of a request, as `{type, data}`, with answers rendered as HTML. */
export async function* events(method, path, options) {
  const response = await request(method, `${path}?html=true`, options);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (;;) {
    const silence = setTimeout(() => reader.cancel(), SILENT_SECONDS * 1000);
    const { value, done } = await reader
      .read()
      .catch(offline)
      .finally(() => clearTimeout(silence));
    if (done) return;
    const frames = (unread + value).split("\n\n");
    unread = frames.pop();
    for (const frame of frames) {
      const [, type, data] = frame.match(/^event: ([^\n]+)\ndata: ([^\n]*)/m) ?? [];
      if (type === "error") return;
      if (type) yield { type, data: JSON.parse(data) };
    }
  }
}

/** A template tag that escapes each value: path`runs/${id}`. */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export function newKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/** Waits longer after each failure, but no longer than until the network is back. */
export function backOff(failures, error) {
  const seconds = Math.max(error?.retryAfter ?? 0, Math.min(0.5 * 2 ** failures, 15) * (0.5 + Math.random() / 2));
  return new Promise((resolve) => {
    setTimeout(resolve, seconds * 1000);
    addEventListener("online", resolve, { once: true });
  });
}
