// Puts an assistant's chat page in a business site, in a frame, and hands it the site's token for its user.
// It is a classic script, so that one plain tag loads it. Styles are set as properties, which a site's CSP allows.

(() => {
  const script = document.currentScript;
  const { assistant, into, tokenFrom, theme, scene } = script.dataset;
  if (!assistant) throw new Error("Pilothouse: the widget's script tag needs data-assistant.");
  const lang = script.dataset.lang || document.documentElement.lang || navigator.language;
  const label = script.dataset.label || (lang.toLowerCase().startsWith("zh") ? "在线客服" : "Chat with us");
  const address = new URL(encodeURIComponent(assistant), script.src);

  const OPEN = `pilothouse.open.${assistant}`;
  const CONVERSATION = `pilothouse.conversation.${assistant}`; // an id, which opens nothing to another user
  const FLOATING = "position:fixed;z-index:2147483000;border:0;box-shadow:0 8px 32px #0004;";
  const PANEL = "right:20px;bottom:84px;width:400px;height:min(680px,100dvh - 104px);border-radius:16px";
  const WHOLE_SCREEN = "left:0;top:0;width:100%;height:100dvh";
  const phone = matchMedia("(max-width: 520px), (max-height: 480px)");

  const frame = Object.assign(document.createElement("iframe"), {
    title: label,
    allow: "microphone; camera; autoplay; clipboard-write",
  });
  const launcher = Object.assign(document.createElement("button"), {
    type: "button",
    textContent: label,
    ariaExpanded: "false",
  });
  const isOpen = () => launcher.ariaExpanded === "true";
  let loads = 0;

  function load(focus = false) {
    loads++;
    const conversation = stored((storage) => storage.getItem(CONVERSATION));
    const settings = { widget: into ? "inline" : "panel", lang, theme, scene, conversation, focus };
    frame.src = `${address}?${new URLSearchParams(Object.entries(settings).filter(([, value]) => value))}`;
  }

  function layOut() {
    frame.style.cssText = `${FLOATING}${phone.matches ? WHOLE_SCREEN : PANEL};display:${isOpen() ? "block" : "none"}`;
    launcher.style.cssText = `${FLOATING}right:20px;bottom:20px;width:auto;height:48px;padding:0 22px;border-radius:24px;
      background:#4f4fd0;color:#fff;font:600 15px system-ui,sans-serif;cursor:pointer;
      display:${isOpen() && phone.matches ? "none" : "block"}`;
  }

  function setOpen(open, { focus = true } = {}) {
    if (into) return;
    if (open && !frame.src) load(focus);
    launcher.ariaExpanded = open;
    layOut();
    if (focus) (open ? frame : launcher).focus();
    stored((storage) => storage.setItem(OPEN, open ? "yes" : ""));
  }

  function stored(use) {
    try {
      return use(sessionStorage);
    } catch {
      return null; // storage is switched off
    }
  }

  async function giveToken() {
    const asked = loads; // a token that was on its way at a reset is the last user's
    let token = null;
    try {
      if (tokenFrom && typeof window[tokenFrom] !== "function") {
        throw new Error(`Pilothouse: data-token-from needs window.${tokenFrom} to be a function.`);
      }
      token = tokenFrom ? await window[tokenFrom]() : script.dataset.token;
    } finally {
      if (asked === loads) frame.contentWindow.postMessage({ type: "pilothouse:token", token }, address.origin);
    }
  }

  function mount() {
    if (into) {
      frame.style.cssText = "display:block;width:100%;height:100%;border:0";
      load();
      return document.querySelector(into).append(frame);
    }
    document.body.append(launcher, frame);
    launcher.addEventListener("click", () => setOpen(!isOpen()));
    phone.addEventListener("change", layOut);
    setOpen(Boolean(stored((storage) => storage.getItem(OPEN))), { focus: false });
  }

  addEventListener("message", ({ source, origin, data }) => {
    if (source !== frame.contentWindow || origin !== address.origin) return;
    if (data.type === "pilothouse:need-token") giveToken();
    if (data.type === "pilothouse:close") setOpen(false);
    if (data.type === "pilothouse:conversation") stored((it) => it.setItem(CONVERSATION, data.conversation ?? ""));
  });
  window.PilothouseChat = {
    open: () => setOpen(true),
    close: () => setOpen(false),
    /** Forgets the token and all that is on the screen. Call it when the site's user signs out or changes. */
    reset: () => frame.src && load(),
  };
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", mount);
  else mount();
})();
